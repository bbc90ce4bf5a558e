import type { ReactNode } from "react";
import { withQuery } from "../api/client.ts";
import type { MonthlyBudget, Session } from "../api/types.ts";
import { useList } from "../api/use-data.ts";
import { dateTime, usd, visible } from "../format.ts";
import { ListTable } from "../parts/table.tsx";
import { OutcomeBadge } from "../sessions/outcome.tsx";

const STOPPED = withQuery("sessions", { limit: 10, "last_outcomes[]": ["over_session_budget", "over_tenant_budget"] });

export function Budget({ budget }: { budget: MonthlyBudget | undefined }): ReactNode {
  if (!budget) return null;
  const { usd_per_month: max, spent_usd, left_usd } = budget;
  if (max === null) return <small>No monthly budget</small>;
  return (
    <label className="budget">
      <meter min={0} max={max} low={max * 0.8} high={max * 0.99} optimum={0} value={spent_usd} />
      <small>
        {left_usd ? usd(left_usd) : "Nothing"} left of {usd(max)}
      </small>
    </label>
  );
}

/** Who is stopped by a budget now, and why. The operator cannot see sessions, and is told how many. */
export function Stopped({ budgets, operator }: { budgets: MonthlyBudget[]; operator: boolean }): ReactNode {
  const stopped = budgets[0]?.stopped_sessions;
  return (
    <>
      {budgets
        .filter(({ left_usd }) => left_usd === 0)
        .map(({ tenant, usd_per_month, stopped_sessions }) => (
          <p key={tenant} className="notice bad" role="status">
            <span>
              The monthly budget of {usd(usd_per_month ?? 0)} is spent, so no agent of{" "}
              {operator ? <a href={`#/tenants/${tenant}`}>{tenant}</a> : "this tenant"} answers until{" "}
              {operator ? "you raise it" : "the operator raises it"} or the month ends, in UTC. Sessions that are
              stopped: {stopped_sessions}.
            </span>
          </p>
        ))}
      {!operator && Boolean(stopped) && <StoppedSessions key={stopped} />}
    </>
  );
}

function StoppedSessions(): ReactNode {
  return (
    <ListTable
      list={useList<Session>(STOPPED)}
      empty={null}
      columns={{
        "Stopped session": ({ id, title }) => <a href={`#/sessions/${id}`}>{title ?? id.slice(0, 13)}</a>,
        User: ({ user }) => visible(user),
        Why: ({ last_outcome }) => <OutcomeBadge outcome={last_outcome} />,
        "Last active": ({ updated_at }) => dateTime(updated_at),
      }}
    />
  );
}
