import { type ReactNode, useRef, useState } from "react";
import type { Approval } from "../api/types.ts";
import { Empty, Loaded } from "../parts/states.tsx";
import { More } from "../parts/table.tsx";
import { Card } from "./card.tsx";
import { type Filter, NoMatch } from "./filters.tsx";
import { MAX_SELECTED, Tick, useSelection } from "./selection.tsx";
import { type Batch, Several } from "./several.tsx";
import { useApprovals, useCards } from "./use-approvals.ts";

export function Waiting({ filter }: { filter: Filter }): ReactNode {
  // Oldest first, so that a new request never moves the button that someone is about to press.
  const list = useApprovals({ ...filter, status: "pending" }, { order: "asc" });
  const { cards, error, update } = useCards(list);
  const selection = useSelection(cards);
  const { selected, selectable, select } = selection;
  const [batch, setBatch] = useState<Batch>();
  const tally = useRef<HTMLParagraphElement>(null);
  const decided = (changed: Approval): void => {
    update(changed);
    list.reload();
  };
  const clear = (): void => {
    select([]);
    tally.current?.focus();
  };
  const close = (sent: boolean): void => {
    setBatch(undefined);
    if (sent) clear();
  };
  // What closes must not leave a card's button under the second click.
  const covered = `${selected.length > 0} ${batch !== undefined}`;
  const places = cards.map(
    ({ id, status, can_decide, decisions }) => `${id} ${status} ${can_decide} ${decisions.length}`,
  );
  return (
    <Loaded data={{ ...list, error }}>
      {(waiting) => (
        <>
          <div className="row spread tally">
            <p role="status" ref={tally} tabIndex={-1}>
              {list.count !== undefined && `${list.count.toLocaleString()} waiting`}
            </p>
            {selectable.length > 1 && (
              <button type="button" onClick={() => select(selectable)}>
                {selectable.length > MAX_SELECTED
                  ? `Select the first ${MAX_SELECTED}`
                  : selectable.length < cards.filter(({ can_decide }) => can_decide).length
                    ? `Select the ${selectable.length} plain ones`
                    : `Select the ${selectable.length} shown`}
              </button>
            )}
          </div>
          {selected.length > 0 && (
            <section className="card row actions selected" aria-label="Selection">
              <strong role="status">{selected.length} selected</strong>
              <button
                type="button"
                className="primary"
                onClick={() => setBatch({ result: "allow", approvals: selected })}
              >
                Allow…
              </button>
              <button type="button" onClick={() => setBatch({ result: "deny", approvals: selected })}>
                Deny…
              </button>
              <button type="button" onClick={clear}>
                Clear
              </button>
            </section>
          )}
          {cards.map((approval, index) => (
            <Card
              key={approval.id}
              approval={approval}
              decided={decided}
              place={[covered, ...places.slice(0, index)].join()}
              tick={<Tick approval={approval} selection={selection} />}
            />
          ))}
          {waiting.length === 0 &&
            (Object.keys(filter).length > 0 ? (
              <NoMatch />
            ) : (
              <Empty title="Nothing is waiting for you">
                Requests that are yours to decide appear here by themselves.
              </Empty>
            ))}
          <More list={list} />
          {batch && <Several {...batch} cards={cards} decided={update} close={close} />}
        </>
      )}
    </Loaded>
  );
}
