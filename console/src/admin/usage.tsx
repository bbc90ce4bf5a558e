import type { ReactNode } from "react";
import { getAll, withQuery } from "../api/client.ts";
import type { Me, MonthlyBudget } from "../api/types.ts";
import { useLoad } from "../api/use-data.ts";
import { usd, visible } from "../format.ts";
import { Choice } from "../parts/form.tsx";
import { usePlaceState } from "../parts/place.ts";
import { Empty, Loaded, PageHead } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { Budget, Stopped } from "./budget.tsx";
import { SpendChart } from "./spend-chart.tsx";
import { Storage } from "./storage.tsx";

type Row = Record<"tenant" | "user" | "agent" | "model" | "session" | "day", string | undefined> & {
  revision?: string | null;
  tenant_deleted?: true;
} & Record<
    | "requests"
    | "input_tokens"
    | "output_tokens"
    | "cost_usd"
    | "unpriced_requests"
    | "cache_read_input_tokens"
    | "cache_creation_input_tokens",
    number
  >;

const MONTHS = 12;
const REFRESH_MS = 30_000;
const MONTH_NAME = new Intl.DateTimeFormat(undefined, { month: "long", year: "numeric", timeZone: "UTC" });

function monthStart(back: number): Date {
  const now = new Date();
  return new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back));
}

function nameOf({ tenant, tenant_deleted, user, agent, model, session, revision }: Row): string {
  const names = [tenant_deleted ? `${tenant} (deleted)` : tenant, user, agent, model, session, revision];
  return names.filter(Boolean).join(" / ") || "Not recorded";
}

export function Usage({ me }: { me: Me }): ReactNode {
  const groups = [
    ...(me.operator ? ["tenant", "agent", "model", "user"] : ["user", "agent", "model"]),
    "session",
    "revision",
  ];
  const [back, setBack] = usePlaceState("month", 0);
  const [group, setGroup] = usePlaceState("group", groups[0] as string);
  const [from, to] = [monthStart(back), monthStart(back - 1)];
  const by = (group_by: string): Promise<Row[]> =>
    getAll(
      withQuery("usage", {
        group_by,
        limit: 1000,
        "created_at[gte]": from.toISOString(),
        "created_at[lt]": to.toISOString(),
      }),
    );
  const data = useLoad(
    `${back} ${group}`,
    () =>
      // What a budget was in an earlier month is not kept.
      Promise.all([by("day"), by(group), back ? [] : getAll<MonthlyBudget>("budgets?limit=100")]),
    back ? undefined : REFRESH_MS,
  );
  const length = new Date(to.getTime() - 1).getUTCDate();
  return (
    <div className="page">
      <PageHead title="Usage">
        <Choice
          label="Month"
          value={String(back)}
          onChange={(value) => setBack(() => Number(value))}
          options={Array.from({ length: MONTHS }, (_, n) => [String(n), MONTH_NAME.format(monthStart(n))])}
        />
        <Choice
          label="Group by"
          value={group}
          onChange={(name) => setGroup(() => name)}
          options={groups.map((name) => [name, name])}
        />
      </PageHead>
      <Loaded data={data}>
        {([days, rows, budgets]) => {
          const spent = days.reduce((sum, { cost_usd }) => sum + cost_usd, 0);
          const daily = Array.from(
            { length },
            (_, day) => days.find((row) => Number(row.day?.slice(8)) === day + 1)?.cost_usd ?? 0,
          );
          const own = me.operator ? undefined : budgets[0];
          return (
            <>
              <Stopped budgets={budgets} operator={me.operator} />
              <section className="card stack">
                <div className="row spread">
                  <h2 className="figure">{usd(spent)}</h2>
                  <Budget budget={own} />
                </div>
                {rows.length > 0 ? (
                  <SpendChart from={from} daily={daily} elapsed={back ? length : new Date().getUTCDate()} />
                ) : (
                  <Empty title="No model was used this month" />
                )}
              </section>
              {rows.length > 0 && (
                <Table<Row>
                  rows={rows.toSorted((a, b) => b.cost_usd - a.cost_usd)}
                  keyOf={nameOf}
                  columns={{
                    Name: (row) =>
                      row.session && !me.operator ? (
                        <a href={`#/sessions/${row.session}`}>{row.session}</a>
                      ) : (
                        visible(nameOf(row))
                      ),
                    ...(group === "tenant" &&
                      !back && {
                        Budget: (row) =>
                          !row.tenant_deleted && (
                            <Budget budget={budgets.find(({ tenant }) => tenant === row.tenant)} />
                          ),
                      }),
                    "#Requests": (row) =>
                      `${row.requests.toLocaleString()}${row.unpriced_requests ? ` (${row.unpriced_requests} with no price)` : ""}`,
                    "#Tokens in": (row) =>
                      (
                        row.input_tokens +
                        row.cache_read_input_tokens +
                        row.cache_creation_input_tokens
                      ).toLocaleString(),
                    "#Read from cache": (row) => row.cache_read_input_tokens.toLocaleString(),
                    "#Written to cache": (row) => row.cache_creation_input_tokens.toLocaleString(),
                    "#Tokens out": (row) => row.output_tokens.toLocaleString(),
                    "#Cost": (row) => usd(row.cost_usd),
                  }}
                />
              )}
            </>
          );
        }}
      </Loaded>
      {!me.operator && <Storage />}
    </div>
  );
}
