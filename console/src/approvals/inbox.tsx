import { type ReactNode, useState } from "react";
import { get } from "../api/client.ts";
import type { Approval, Me } from "../api/types.ts";
import { type List, useList, useLoad } from "../api/use-data.ts";
import { Choice } from "../parts/form.tsx";
import { Empty, Loaded, PageHead } from "../parts/states.tsx";
import { More } from "../parts/table.tsx";
import { Card } from "./card.tsx";

const STATUSES = {
  pending: "Waiting",
  allowed: "Allowed",
  denied: "Denied",
  expired: "Expired",
  cancelled: "Cancelled",
};

export function Inbox({ me, pending }: { me: Me; pending: List<Approval> }): ReactNode {
  const [status, setStatus] = useState("pending");
  return (
    <div className="page narrow">
      <PageHead title="Approvals">
        <Choice label="Show" value={status} onChange={setStatus} options={Object.entries(STATUSES)} />
      </PageHead>
      {status === "pending" ? <Waiting me={me} list={pending} /> : <Past me={me} status={status} />}
    </div>
  );
}

/** A request keeps its card once it is decided, here or elsewhere, so that the next never takes its place unnoticed. */
function Waiting({ me, list }: { me: Me; list: List<Approval> }): ReactNode {
  const [seen, setSeen] = useState<Approval[]>([]);
  const [merged, setMerged] = useState<Approval[]>();
  if (list.value && list.value !== merged) {
    setMerged(list.value);
    setSeen([...new Map([...seen, ...list.value].map((approval) => [approval.id, approval])).values()]);
  }
  const gone = seen
    .filter(({ id, status }) => status === "pending" && !list.value?.some((waiting) => waiting.id === id))
    .map(({ id }) => id);
  const update = (closed: Approval): void =>
    setSeen((all) => all.map((known) => (known.id === closed.id ? closed : known)));
  const lookUp = useLoad(gone.join(), () =>
    Promise.all(gone.map((id) => get<Approval>(`approvals/${id}`).then(update))),
  );
  const decided = (closed: Approval): void => {
    update(closed);
    list.reload();
  };
  return (
    <Loaded data={{ ...list, error: list.error ?? lookUp.error }}>
      {(waiting) => (
        <>
          {seen.map((approval, index) => (
            <Card
              key={approval.id}
              me={me}
              approval={approval}
              decided={decided}
              place={seen
                .slice(0, index)
                .map(({ status, can_decide, decisions }) => `${status} ${can_decide} ${decisions.length}`)
                .join()}
            />
          ))}
          {waiting.length === 0 && (
            <Empty title="Nothing is waiting for you">
              Requests that are yours to decide appear here by themselves.
            </Empty>
          )}
          <More list={list} />
        </>
      )}
    </Loaded>
  );
}

function Past({ me, status }: { me: Me; status: string }): ReactNode {
  const list = useList<Approval>(`approvals?status=${status}`);
  return (
    <>
      <Loaded data={list}>
        {(approvals) =>
          approvals.length === 0 ? (
            <Empty title={`Nothing has been ${status}`} />
          ) : (
            approvals.map((approval) => <Card key={approval.id} me={me} approval={approval} />)
          )
        }
      </Loaded>
      <More list={list} />
    </>
  );
}
