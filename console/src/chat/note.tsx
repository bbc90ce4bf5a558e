import type { ReactNode } from "react";
import { inPlainWords, noteIn, refusalIn } from "../../../src/clients/status-text.ts";
import type { SessionEvent } from "../api/types.ts";
import { shown, visible } from "../format.ts";
import { handoffLine } from "../handoffs/handoff.ts";
import { Message } from "./message.tsx";

interface NoteProps {
  event: SessionEvent;
  /** For a message: whether it waits behind another. */
  queued: boolean;
  /** For an error: whether it still holds. */
  current: boolean;
}

/** Any event of a conversation but a call. */
export function Note({ event, queued, current }: NoteProps): ReactNode {
  if (event.type === "session.error") {
    const retrying = event.error.retry_status.type === "retrying";
    if (current) return <p className={`notice ${retrying ? "warn" : "bad"}`}>{inPlainWords(event.error)}</p>;
    return !retrying && <p className="aside">The assistant could not answer here.</p>;
  }
  if (event.type === "agent.thinking")
    return (
      noteIn(event) && (
        <p className="aside progress" dir="auto">
          {visible(noteIn(event))}
        </p>
      )
    );
  if (event.handoff) return <p className="aside turning">{handoffLine(event.handoff, event.actor)}</p>;
  if (event.type === "user.interrupt")
    return (
      <p className="aside">
        {event.session_thread_id ? "A subagent was stopped" : "Stopped"} by {event.actor}
      </p>
    );
  if (event.type === "session.status_terminated") return <p className="aside">This session has ended.</p>;
  if (event.type !== "session.status_idle") return <Message event={event} queued={queued} />;
  if (event.stop_reason.type === "budget_reached")
    return <p className="notice warn">The budget was used up here. The agent goes on when it is raised.</p>;
  if (event.stop_reason.type === "refusal") return <p className="notice warn">{refusalIn(event)}</p>;
  return event.output !== undefined && <pre className="result">{shown(event.output)}</pre>;
}
