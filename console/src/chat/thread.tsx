import type { ReactNode } from "react";
import { standingOf } from "../../../src/clients/standing.ts";
import type { Log } from "../api/use-events.ts";
import { Markdown } from "../parts/markdown.tsx";
import { useMe } from "../parts/me.ts";
import { Loading } from "../parts/states.tsx";
import { askerOf } from "./asker.ts";
import { CallCard } from "./call-card.tsx";
import { callsIn, holdsTurn } from "./calls.ts";
import { Note } from "./note.tsx";
import { currentError } from "./trouble.ts";
import { useFollowing } from "./use-following.ts";

interface ThreadProps {
  log: Log;
  /** Whether the session takes no more turns. */
  over?: boolean;
  /** Shown after the last event. */
  children?: ReactNode;
}

/** Such an answer is logged after the interrupt, and has a mark of its own. */
const cutAnAnswer = (events: NonNullable<Log["events"]>, interrupt: number): boolean =>
  events.slice(interrupt).find(({ type }) => type === "agent.message" || type === "session.status_idle")?.stopped ===
  true;

/** A conversation as its customer sees it. */
export function Thread({ log: { events, draft, error }, over = false, children }: ThreadProps): ReactNode {
  const { user } = useMe();
  const scroller = useFollowing(events?.findLast(({ type, actor }) => type.endsWith(".message") && actor === user)?.id);

  const calls = callsIn(events ?? []);
  const { open, wait } = standingOf(events ?? []);
  const trouble = draft?.text ? undefined : currentError(events ?? []);
  const working = open.length > 0 && !wait && !over && ![...calls.values()].some(holdsTurn);
  return (
    <div className="scroller" ref={scroller}>
      <div className="stack thread" role="log" aria-label="Conversation">
        {!events && !error && <Loading />}
        {events?.map((event, index) => {
          if (event.type === "user.interrupt" && !event.session_thread_id && cutAnAnswer(events, index)) return null;
          const call = calls.get(event.id);
          return call ? (
            <CallCard key={event.id} call={call} own={call.state === "waiting" && askerOf(events, call.id) === user} />
          ) : (
            <Note key={event.id} event={event} queued={open.indexOf(event.id) > 0} current={event.id === trouble} />
          );
        })}
        {draft?.text ? (
          <div className="message agent" aria-hidden>
            <Markdown text={draft.text} />
          </div>
        ) : (
          working && <p className="aside loading">Working…</p>
        )}
        {children}
      </div>
    </div>
  );
}
