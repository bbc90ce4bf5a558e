import type { ReactNode } from "react";
import { clock } from "../api/clock.ts";
import { inboxChanges } from "../api/inbox-stream.ts";
import { useStore } from "../api/store.ts";
import type { Handoff } from "../api/types.ts";
import { type List, useList } from "../api/use-data.ts";
import { InboxOffline } from "../approvals/offline.tsx";
import { relative, visible } from "../format.ts";
import { useMe } from "../parts/me.ts";
import { Empty, Loaded, PageHead } from "../parts/states.tsx";
import { More } from "../parts/table.tsx";
import { nameOf } from "./handoff.ts";

export function Queue(): ReactNode {
  useStore(clock);
  const waiting = useList<Handoff>("handoffs?status=waiting", inboxChanges);
  const taken = useList<Handoff>("handoffs?status=taken", inboxChanges);
  return (
    <div className="page narrow">
      <PageHead title="Handoffs" />
      <InboxOffline />
      <Section
        title="Waiting"
        list={waiting}
        empty={<Empty title="Nobody is waiting">Customers who need a person appear here by themselves.</Empty>}
      />
      <Section title="Taken" list={taken} />
    </div>
  );
}

function Section({ title, list, empty }: { title: string; list: List<Handoff>; empty?: ReactNode }): ReactNode {
  return (
    <Loaded data={list}>
      {(handoffs) =>
        handoffs.length === 0 ? (
          empty
        ) : (
          <>
            <h2>{title}</h2>
            <nav className="card links" aria-label={title}>
              {handoffs.map((handoff) => (
                <Entry key={handoff.session_id} handoff={handoff} />
              ))}
            </nav>
            <More list={list} />
          </>
        )
      }
    </Loaded>
  );
}

function Entry({ handoff }: { handoff: Handoff }): ReactNode {
  const { session_id, user, title, agent, reason, taken_by, taken_at, created_at } = handoff;
  const mine = taken_by === useMe().user;
  const since = taken_at ?? created_at;
  return (
    <a href={`#/handoffs/${session_id}`}>
      <span>
        <strong>{visible(user)}</strong> · <bdi>{visible(title || agent)}</bdi>
        {reason && <span className="clamp">{visible(reason)}</span>}
      </span>
      <small>
        {taken_by && `${mine ? "You" : nameOf(handoff)} · `}
        {since && relative(since)}
      </small>
    </a>
  );
}
