import type { ReactNode } from "react";
import type { Approval, SessionEvent } from "../api/types.ts";
import { CallCard } from "../chat/call-card.tsx";
import { type Call, callsIn } from "../chat/calls.ts";
import { Message } from "../chat/message.tsx";
import { Loaded } from "../parts/states.tsx";
import { useLatestEvents } from "./use-latest-events.ts";

/** More calls in a row than this are folded, so that the messages around them stay in view. */
const UNFOLDED_CALLS = 2;

/** What led up to a request, and what has been said since. */
export function Context({ approval }: { approval: Approval }): ReactNode {
  const latest = useLatestEvents(approval);
  const since = approval.conversation?.messages_since ?? 0;
  const message = (event: SessionEvent): ReactNode => (
    <Message key={event.id} event={event} tenant={approval.tenant.id} />
  );
  return (
    <>
      <details open className="context">
        <summary>The conversation so far</summary>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be in reach of the keyboard. */}
        <div tabIndex={0}>
          <div className="stack">
            <Loaded data={latest}>
              {({ events, earlier, more }) => (
                <>
                  {earlier.map(message)}
                  {more && (
                    <button type="button" className="more" onClick={latest.showMore}>
                      {earlier.length > 0 ? "Show earlier calls" : "Show earlier"}
                    </button>
                  )}
                  {inRuns(events, approval.id).map((item) =>
                    Array.isArray(item) ? <Calls key={item[0]?.id} calls={item} /> : message(item),
                  )}
                </>
              )}
            </Loaded>
          </div>
        </div>
      </details>
      {since > 0 && (
        <p className="notice warn" role="status">
          The agent had not read the last {since === 1 ? "message" : `${since} messages`} when it asked. Read before you
          decide.
        </p>
      )}
    </>
  );
}

/** The messages, and the calls between them, without the one that the card is for. */
function inRuns(events: SessionEvent[], ownId: string): (SessionEvent | Call[])[] {
  const calls = callsIn(events);
  const items: (SessionEvent | Call[])[] = [];
  for (const event of events) {
    const [call, last] = [calls.get(event.id), items.at(-1)];
    if (event.type.endsWith(".message")) items.push(event);
    else if (!call || call.id === ownId) continue;
    else if (Array.isArray(last)) last.push(call);
    else items.push([call]);
  }
  return items;
}

function Calls({ calls }: { calls: Call[] }): ReactNode {
  const cards = calls.map((call) => <CallCard key={call.id} call={call} readOnly />);
  if (calls.length <= UNFOLDED_CALLS) return cards;
  const waiting = calls.filter(({ state }) => state === "waiting").length;
  return (
    <details className="folded">
      <summary>
        {calls.length} other calls{waiting > 0 && `, ${waiting} of them waiting`}
      </summary>
      <div className="stack">{cards}</div>
    </details>
  );
}
