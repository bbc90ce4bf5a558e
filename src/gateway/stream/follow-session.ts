import type { BetaManagedAgentsStreamSessionEvents } from "@anthropic-ai/sdk/resources/beta/sessions/events";
import type { Database } from "../../db/database.ts";
import { WakeSignal } from "../../db/wake-signal.ts";
import { newEventId } from "../../sessions/log/append-events.ts";
import { seqBefore } from "../../sessions/log/early-events.ts";
import type { StoredEvent } from "../../sessions/log/events.ts";
import { listEvents } from "../../sessions/log/list-events.ts";
import { sessionExists } from "../../sessions/manage/find-sessions.ts";
import { streamTopic } from "../../sessions/topics.ts";
import { ROW_BYTES, SMALL_BYTES } from "../memory/budgets.ts";
import type { Hold } from "../memory/byte-budget.ts";
import { type Pieces, piecesOf } from "../memory/paced-body.ts";
import { wireEvent, wirePreview } from "../wire/events.ts";
import { Backlog } from "./backlog.ts";
import { sentOnce } from "./sent-once.ts";

/** A notice can be lost, so the log is also read this often. */
const LOOK_MS = 3000;
const PING_MS = 15_000;
const SMALL_PAGE = { order: "asc", limit: 50, maxBytes: SMALL_BYTES, strict: true } as const;
/** For when the next event does not fit a small page. It is read only once there is room for it. */
const LARGE_PAGE = { order: "asc", limit: 50, maxBytes: 256 * 1024 } as const;

export interface Following {
  sessionId: string;
  /** The `seq` of the last event that the reader has. */
  after: number;
  /** That event's id, if the reader gave it. */
  lastEventId?: string | undefined;
  /** The types of event to preview. */
  previews: readonly string[];
  /** Asked after each read of the log. The stream ends when the answer is no. */
  mayRead(): Promise<boolean>;
}

/**
 * A session's SSE frames, until it is deleted or `stop` is aborted. It listens from this call on, but reads the log
 * only as frames are taken, so a slow reader costs one page and one backlog. `holds` count those, and are closed with it.
 */
export function followSession(
  db: Pick<Database, "queries" | "listen">,
  { sessionId, after, lastEventId, previews, mayRead }: Following,
  holds: { page: Hold; backlog: Hold },
  stop: AbortSignal,
  report: (error: unknown) => void,
): AsyncGenerator<string | Pieces> {
  const wake = new WakeSignal();
  const backlog = new Backlog(previews, holds.backlog);
  const unlisten = db.listen(streamTopic(sessionId), (notice) => {
    backlog.hear(notice);
    wake.raise();
  });
  stop.addEventListener("abort", () => {
    unlisten();
    holds.page.close();
    holds.backlog.close();
    wake.raise();
  });

  const isNew = sentOnce(lastEventId);
  let cursor = after;
  let barred = false;
  let pingAt = performance.now() + PING_MS;
  /** An outage of the database reads as "nothing new", so the stream outlasts it. */
  async function readLog(
    told: StoredEvent[] | undefined,
    large: boolean,
  ): Promise<{ events: StoredEvent[]; bytes?: number; more: boolean } | "deleted"> {
    try {
      const page =
        told?.[0]?.seq === cursor + 1
          ? { events: told, more: false }
          : await listEvents(db.queries, sessionId, { ...(large ? LARGE_PAGE : SMALL_PAGE), after: cursor });
      if (page.events.length === 0 && !page.more && !(await sessionExists(db.queries, sessionId))) return "deleted";
      if (!(await mayRead())) barred = true;
      return barred ? { events: [], more: false } : page;
    } catch (error) {
      if (!stop.aborted) report(error);
      return { events: [], more: false };
    }
  }

  /** Takes the first event out of a page. It is no generator, since a suspended one would keep the event in memory. */
  function takeEvent(events: StoredEvent[]): Pieces {
    const event = events.shift() as StoredEvent;
    const previews = backlog.conclude(event.id, event.body.type).map((preview) => frame(wirePreview(preview)));
    cursor = event.seq;
    const sentEarly = seqBefore(event.id) !== undefined && !isNew(event.id);
    return piecesOf(previews.join("") + (sentEarly ? "" : frame(wireEvent(event), event.id)));
  }

  function ping(): string {
    pingAt = performance.now() + PING_MS;
    return frame({ type: "ping" });
  }

  async function* waitForRoom(): AsyncGenerator<string> {
    let waiting = true;
    void holds.page.take(ROW_BYTES).then(() => {
      waiting = false;
      wake.raise();
    });
    while (waiting) {
      if (performance.now() >= pingAt) yield ping();
      else await wake.wait(pingAt - performance.now());
    }
  }

  /** Returns whether the session still exists. */
  async function* catchUp(told?: StoredEvent[]): AsyncGenerator<string | Pieces, boolean> {
    for (let large = false; !stop.aborted; ) {
      const page = await readLog(told, large);
      if (page === "deleted") return false;
      if (large) holds.page.resize(page.bytes ?? 0);
      large = page.events.length === 0;
      while (page.events.length > 0) yield takeEvent(page.events);
      holds.page.resize(0);
      if (!page.more) break;
      if (large) yield* waitForRoom();
    }
    return true;
  }

  async function* frames(): AsyncGenerator<string | Pieces> {
    yield ": open\n\n";
    let lookAt = 0;
    while (!stop.aborted && !barred) {
      const now = performance.now();
      const item = now >= lookAt ? "look" : backlog.next();
      if (Array.isArray(item) && (item.at(-1)?.seq ?? 0) <= cursor) continue;
      if (item === "look" || Array.isArray(item)) {
        if (!(yield* catchUp(item === "look" ? undefined : item))) {
          yield frame({ type: "session.deleted", id: newEventId(), processed_at: new Date().toISOString() });
          return;
        }
        if (item === "look") lookAt = performance.now() + LOOK_MS;
      } else if (item?.kind === "early") {
        const { id, body, at } = item;
        // Resuming from it must skip nothing.
        if (cursor >= (seqBefore(id) as number) && isNew(id))
          yield frame(wireEvent({ seq: cursor, id, body, sender: null, processed_at: new Date(at) }), id);
      } else if (item) {
        yield frame(wirePreview(item));
      } else if (now >= pingAt) {
        yield ping();
      } else {
        await wake.wait(Math.min(lookAt, pingAt) - now);
      }
    }
  }
  return frames();
}

/** A preview has no `id`, since it cannot be resumed from. */
function frame(event: BetaManagedAgentsStreamSessionEvents | { type: "ping" }, id?: string): string {
  return `event: ${event.type}\n${id ? `id: ${id}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
}
