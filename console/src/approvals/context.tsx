import type { ReactNode } from "react";
import { withQuery } from "../api/client.ts";
import type { SessionEvent } from "../api/types.ts";
import { useList } from "../api/use-data.ts";
import { CallCard } from "../chat/call-card.tsx";
import { callsIn } from "../chat/calls.ts";
import { Message } from "../chat/message.tsx";
import { Loaded } from "../parts/states.tsx";

const QUERY = {
  order: "desc",
  limit: 12,
  "types[]": [
    "user.message",
    "agent.message",
    "user.tool_confirmation",
    "agent.tool_use",
    "agent.tool_result",
    "agent.mcp_tool_use",
    "agent.mcp_tool_result",
  ],
};

/** What led up to a request. */
export function Context({ sessionId }: { sessionId: string }): ReactNode {
  const latest = useList<SessionEvent>(withQuery(`sessions/${sessionId}/events`, QUERY));
  const events = latest.value?.toReversed() ?? [];
  const calls = callsIn(events);
  return (
    <details open className="context">
      <summary>The conversation so far</summary>
      <div>
        <div className="stack">
          {latest.more && (
            <button type="button" className="more" onClick={latest.more}>
              Show earlier
            </button>
          )}
          <Loaded data={latest}>
            {() =>
              events.map((event) => {
                const call = calls.get(event.id);
                return call ? (
                  call.state !== "waiting" && <CallCard key={event.id} call={call} />
                ) : (
                  <Message key={event.id} event={event} />
                );
              })
            }
          </Loaded>
        </div>
      </div>
    </details>
  );
}
