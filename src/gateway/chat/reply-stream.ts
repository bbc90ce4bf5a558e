import { isWait } from "../../clients/standing.ts";
import type { StoredEvent } from "../../sessions/log/events.ts";
import type { Session } from "../../sessions/session.ts";
import type { Dialect } from "../stream/follow-session.ts";
import type { Part } from "./parts.ts";
import { type Reply, status } from "./reply.ts";

const QUEUED = "Your message is saved. It will be answered once an earlier request has been dealt with.";

/** The stretch of a session's log that one request is answered with. */
export interface Stretch {
  /** It begins after this `seq`. */
  after: number;
  /** The message whose turn it begins with. Earlier turns are left out. */
  message?: string;
  /** An idle event up to this `seq` is only replayed, and does not end it. */
  replaysTo: number;
  /** Where the log ends, if nothing is under way. */
  endsAt: number | undefined;
}

export const endOf = ({ status: now, last_seq }: Pick<Session, "status" | "last_seq">): Stretch["endsAt"] =>
  now === "running" || now === "rescheduling" ? undefined : last_seq;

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
export function replyStream(reply: Reply, protocol: Protocol, { after, message, replaysTo, endsAt }: Stretch): Dialect {
  const notices = new Set<string>();
  let [begun, done] = [message === undefined, false];
  const end = (error?: string): string => {
    done = true;
    return protocol.write([...(begun ? [] : [status(QUEUED)]), ...reply.end(error)]);
  };

  async function preface(): Promise<string> {
    const snapshot = protocol.catchesUp ? await protocol.snapshot?.(after) : "";
    return (snapshot ?? "") + (endsAt !== undefined && after >= endsAt ? end() : "");
  }

  async function event(stored: StoredEvent): Promise<string> {
    const { id, seq, body } = stored;
    if (body.type === "session.notice") notices.add(id);
    const opens = body.type === "session.status_running" ? body.event_id : undefined;
    if (begun && opens && !notices.has(opens)) return end();
    const idle = body.type === "session.status_idle" ? body : undefined;
    // With no turn left, the message has gone to a person.
    begun ||= opens === message || idle?.turns_left === 0;
    const parts = begun ? await reply.event(stored) : [];
    const corrected = parts.some(({ is }) => is === "text withdrawn") ? await protocol.snapshot?.(seq) : "";
    const over = (idle && seq > replaysTo && (begun || isWait(idle))) || seq >= (endsAt ?? Number.POSITIVE_INFINITY);
    return protocol.write(parts) + (corrected ?? "") + (over ? end() : "");
  }

  return {
    headers: protocol.headers,
    opening: protocol.opening,
    preface: { large: protocol.catchesUp === true, make: preface },
    event,
    preview: (preview) => (begun ? protocol.write(reply.preview(preview)) : ""),
    ping: ": ping\n\n",
    deleted: () => end("This conversation has been deleted."),
    get done() {
      return done;
    },
  };
}
