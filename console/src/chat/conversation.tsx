import { type ReactNode, useLayoutEffect, useRef } from "react";
import { standingOf } from "../../../src/clients/standing.ts";
import { noteIn, refusalIn } from "../../../src/clients/status-text.ts";
import { post } from "../api/client.ts";
import type { SessionEvent } from "../api/types.ts";
import { useEvents } from "../api/use-events.ts";
import { shown, visible } from "../format.ts";
import { Markdown } from "../parts/markdown.tsx";
import { Loading, Problem } from "../parts/states.tsx";
import { Outputs } from "../sessions/outputs.tsx";
import { CallCard } from "./call-card.tsx";
import { callsIn } from "./calls.ts";
import { Composer } from "./composer.tsx";
import { Message } from "./message.tsx";
import { sendDraft } from "./send-draft.ts";

/** This close to the end, the view follows new events. */
const FOLLOW_PX = 120;

function Note({ event, queued }: { event: SessionEvent; queued: boolean }): ReactNode {
  if (event.type === "session.error")
    return (
      <p className={`notice ${event.error.retry_status.type === "retrying" ? "warn" : "bad"}`}>{event.error.message}</p>
    );
  if (event.type === "agent.thinking")
    return (
      noteIn(event) && (
        <p className="aside progress" dir="auto">
          {visible(noteIn(event))}
        </p>
      )
    );
  if (event.type === "user.interrupt") return <p className="aside">Stopped by {event.actor}</p>;
  if (event.type === "session.status_terminated") return <p className="aside">This session has ended.</p>;
  if (event.type !== "session.status_idle") return <Message event={event} queued={queued} />;
  if (event.stop_reason.type === "budget_reached")
    return <p className="notice warn">The budget was used up here. The agent goes on when it is raised.</p>;
  if (event.stop_reason.type === "refusal") return <p className="notice warn">{refusalIn(event)}</p>;
  return event.output !== undefined && <pre className="result">{shown(event.output)}</pre>;
}

export function Conversation({ id, archived }: { id: string; archived: boolean }): ReactNode {
  const { events, draft, offline, error } = useEvents(id);
  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    const view = scroller.current;
    const observer = new ResizeObserver(() => following.current && view?.scrollTo(0, view.scrollHeight));
    observer.observe(view?.firstElementChild as Element);
    return () => observer.disconnect();
  }, []);

  const calls = callsIn(events ?? []);
  const { open, wait } = standingOf(events ?? []);
  const over = archived || events?.at(-1)?.type === "session.status_terminated";
  const held = [...calls.values()].some(({ state }) => state === "waiting");
  const idles = events?.filter(({ type }) => type === "session.status_idle").length;

  return (
    <div className="conversation">
      <div
        className="scroller"
        ref={scroller}
        onScroll={({ currentTarget: view }) => {
          following.current = view.scrollHeight - view.scrollTop - view.clientHeight < FOLLOW_PX;
        }}
      >
        <div className="stack thread" role="log" aria-label="Conversation">
          {!events && !error && <Loading />}
          {events?.map((event) => {
            const call = calls.get(event.id);
            return call ? (
              <CallCard key={event.id} call={call} />
            ) : (
              <Note key={event.id} event={event} queued={open.indexOf(event.id) > 0} />
            );
          })}
          {draft?.text && (
            <div className="message agent" aria-hidden>
              <Markdown text={draft.text} />
            </div>
          )}
          {open.length > 0 && !wait && !held && !over && !draft?.text && <p className="aside loading">Working…</p>}
          {events && <Outputs sessionId={id} version={idles} />}
          {archived && <p className="notice">This session is archived, and takes no more messages.</p>}
          <Problem error={error} />
        </div>
      </div>
      {offline && (
        <p className="notice warn" role="status">
          The connection dropped. Reconnecting…
        </p>
      )}
      {!error && !over && (
        <Composer
          name={id}
          send={(written) => {
            following.current = true;
            return sendDraft(id, written);
          }}
          stop={
            open.length > 0 ? () => post(`sessions/${id}/events`, { events: [{ type: "user.interrupt" }] }) : undefined
          }
        />
      )}
    </div>
  );
}
