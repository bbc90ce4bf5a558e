import type { ReactNode } from "react";
import { Choice } from "../parts/form.tsx";
import { useMe } from "../parts/me.ts";
import { usePlaceState } from "../parts/place.ts";
import { Empty, Loaded, PageHead } from "../parts/states.tsx";
import { More } from "../parts/table.tsx";
import { useFilters } from "../parts/use-filters.ts";
import { Card } from "./card.tsx";
import { type Filter, Filters, NoMatch } from "./filters.tsx";
import { InboxOffline } from "./offline.tsx";
import { useApprovals } from "./use-approvals.ts";
import { Waiting } from "./waiting.tsx";

const STATUSES = {
  pending: "Waiting",
  closed: "History",
  allowed: "Allowed",
  denied: "Denied",
  expired: "Expired",
  cancelled: "Cancelled",
};

export function Inbox(): ReactNode {
  const [{ status, by }, change] = usePlaceState("inbox", { status: "pending", by: "anyone" });
  const fields = useFilters();
  const filter: Filter = fields.applied;
  const set = (part: object): void => change((last) => ({ ...last, ...part }));
  return (
    <div className="page narrow inbox">
      <PageHead title="Approvals">
        <Choice
          label="Show"
          value={status}
          onChange={(chosen) => set({ status: chosen })}
          options={Object.entries(STATUSES)}
        />
        {status !== "pending" && (
          <Choice
            label="Decided by"
            value={by}
            onChange={(chosen) => set({ by: chosen })}
            options={Object.entries({ anyone: "Anyone", me: "Me" })}
          />
        )}
      </PageHead>
      <Filters {...fields} />
      <InboxOffline />
      {status === "pending" ? (
        <Waiting key={JSON.stringify(filter)} filter={filter} />
      ) : (
        <History status={status} mine={by === "me"} filter={filter} />
      )}
    </div>
  );
}

function History({ status, mine, filter }: { status: string; mine: boolean; filter: Filter }): ReactNode {
  const { user } = useMe();
  const list = useApprovals({ ...filter, status, decided_by: (mine && user) || undefined }, { order_by: "closed_at" });
  return (
    <Loaded data={list}>
      {(approvals) => (
        <>
          <div className="row tally">
            <p role="status">
              {list.count !== undefined && `${list.count.toLocaleString()} ${status}, the latest first`}
            </p>
          </div>
          {approvals.map((approval) => (
            <Card key={approval.id} approval={approval} />
          ))}
          {approvals.length === 0 &&
            (Object.keys(filter).length > 0 ? <NoMatch /> : <Empty title="Nothing here yet" />)}
          <More list={list} />
        </>
      )}
    </Loaded>
  );
}
