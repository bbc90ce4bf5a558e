import { isWait } from "../../clients/standing.ts";
import type { StoredEvent } from "../../sessions/log/events.ts";
import type { Session } from "../../sessions/session.ts";
import { isRunning } from "../../sessions/state/phase.ts";
import type { Dialect } from "../stream/follow-session.ts";
import type { Part } from "./parts.ts";
import { type Reply, status } from "./reply.ts";

const QUEUED = "Your message is saved. It will be answered once an earlier request has been dealt with.";

/** The stretch of a session's log that one request is answered with. */
export interface Stretch {
  /** It begins after this `seq`. */
  after: number;
  /** The message that it answers. An earlier turn is left out until it waits, as its own stream ends only then. */
  message?: string;
  /** Whether an earlier turn waited already when that message came. */
  behindWait?: boolean;
  /** An idle event up to this `seq` is only replayed, and does not end it. */
  replaysTo: number;
  /** Where the log ends, if nothing is under way. */
  endsAt: number | undefined;
}

export const endOf = (session: Pick<Session, "status" | "last_seq">): Stretch["endsAt"] =>
  isRunning(session) ? undefined : session.last_seq;

/** One protocol's frames. */
export interface Protocol {
  headers?: Record<string, string>;
  opening: string;
  write(parts: readonly Part[]): string;
  /** For a protocol that cannot take back text: the whole chat as of this `seq`, which sets the client right. */
  snapshot?(seq: number): Promise<string>;
  /** Whether the stream begins with one. */
  catchesUp?: boolean;
}

/** A reply as a stream, which ends when its turn ends or waits. A connection that is held for days would only be cut. */
export function replyStream(reply: Reply, protocol: Protocol, stretch: Stretch): Dialect {
  const { after, message, behindWait, replaysTo, endsAt } = stretch;
  /** Messages that have replies of their own. */
  const later = new Set<string>();
  let [queued, shown, done] = [message !== undefined, message === undefined || behindWait === true, false];
  const end = (error?: string): string => {
    done = true;
    return protocol.write([...(queued ? [status(QUEUED)] : []), ...reply.end(error)]);
  };

  async function preface(): Promise<string> {
    const snapshot = protocol.catchesUp ? await protocol.snapshot?.(after) : "";
    return (snapshot ?? "") + (endsAt !== undefined && after >= endsAt ? end() : "");
  }

  async function event(stored: StoredEvent): Promise<string> {
    const { id, seq, body } = stored;
    if (body.type === "user.message") later.add(id);
    const opens = body.type === "session.status_running" ? body.event_id : undefined;
    if (opens && later.has(opens)) return end();
    const idle = body.type === "session.status_idle" ? body : undefined;
    // With no turn left, the message has gone to a person.
    queued &&= opens !== message && idle?.turns_left !== 0;
    shown ||= !queued || (idle !== undefined && isWait(idle));
    const parts = shown ? await reply.event(stored) : [];
    const corrected = parts.some(({ is }) => is === "text withdrawn") ? await protocol.snapshot?.(seq) : "";
    const goesOn = idle?.turns_left && (queued || later.size === 0);
    const over = (idle && seq > replaysTo && !goesOn) || seq >= (endsAt ?? Number.POSITIVE_INFINITY);
    return protocol.write(parts) + (corrected ?? "") + (over ? end() : "");
  }

  return {
    headers: protocol.headers,
    opening: protocol.opening,
    preface: { large: protocol.catchesUp === true, make: preface },
    event,
    preview: (preview) => (shown ? protocol.write(reply.preview(preview)) : ""),
    ping: ": ping\n\n",
    deleted: () => end("This conversation has been deleted."),
    get done() {
      return done;
    },
  };
}
