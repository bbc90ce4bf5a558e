import type { Database } from "../../db/database.ts";
import { notify } from "../../db/notices.ts";
import { WakeSignal } from "../../db/wake-signal.ts";
import { seqBefore } from "../../sessions/log/early-events.ts";
import type { EarlyEvent, Preview, StoredEvent } from "../../sessions/log/events.ts";
import { listEvents } from "../../sessions/log/list-events.ts";
import { sessionExists } from "../../sessions/manage/find-sessions.ts";
import { previewsTopic, streamTopic } from "../../sessions/topics.ts";
import { ROW_BYTES, SMALL_BYTES } from "../memory/budgets.ts";
import type { Hold } from "../memory/byte-budget.ts";
import { type Pieces, piecesOf } from "../memory/paced-body.ts";
import { Backlog } from "./backlog.ts";

/** A notice can be lost, so the log is also read this often. */
const LOOK_MS = 3000;
const PING_MS = 15_000;
const SMALL_PAGE = { order: "asc", limit: 50, maxBytes: SMALL_BYTES, strict: true } as const;
/** For when the next event does not fit a small page. It is read only once there is room for it. */
const LARGE_PAGE = { order: "asc", limit: 50, maxBytes: 256 * 1024 } as const;

/** How a stream puts a session's log into SSE frames. Each gives "" for nothing. */
export interface Dialect {
  headers?: Record<string, string>;
  opening: string;
  /** What comes before any event. If it is `large`, it is made only once there is room for it. */
  preface?: { large: boolean; make(): Promise<string> };
  event(event: StoredEvent): string | Promise<string>;
  preview(preview: Preview): string;
  early?(event: EarlyEvent): string;
  ping: string;
  deleted(): string;
  /** Whether it has said all that it has to. */
  readonly done?: boolean;
}

export interface Following {
  sessionId: string;
  /** Whose previews it gets, if not the primary thread's. The dialect is given every thread's events. */
  thread?: string | undefined;
  /** The `seq` of the last event that the reader has. */
  after: number;
  /** The types of event to preview. */
  previews: readonly string[];
  /** Whether an answer may be under way, whose text so far the reader is to get. */
  midTurn: boolean;
  dialect: Dialect;
  /** Asked after each read of the log. The stream ends when the answer is no. */
  mayRead(): Promise<boolean>;
}

/**
 * A session's SSE frames, until it is deleted, the dialect is done or `stop` is aborted. It listens from this call on, but reads the log
 * only as frames are taken, so a slow reader costs one page and one backlog. `holds` count those, and are closed with it.
 */
export function followSession(
  db: Pick<Database, "queries" | "listen">,
  { sessionId, thread, after, previews, midTurn, dialect, mayRead }: Following,
  holds: { page: Hold; backlog: Hold },
  stop: AbortSignal,
  report: (error: unknown) => void,
): AsyncGenerator<string | Pieces> {
  const wake = new WakeSignal();
  const backlog = new Backlog(previews, holds.backlog, thread);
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

  if (midTurn && previews.includes("agent.message")) notify(db.queries, previewsTopic(sessionId)).catch(report);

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
  async function takeEvent(events: StoredEvent[]): Promise<Pieces> {
    const event = events.shift() as StoredEvent;
    const previews = backlog.conclude(event.id, event.body.type).map((preview) => dialect.preview(preview));
    cursor = event.seq;
    return piecesOf(previews.join("") + (await dialect.event(event)));
  }

  function ping(): string {
    pingAt = performance.now() + PING_MS;
    return dialect.ping;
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
    for (let large = false; !stop.aborted && !dialect.done; ) {
      const page = await readLog(told, large);
      if (page === "deleted") return false;
      if (large) holds.page.resize(page.bytes ?? 0);
      large = page.events.length === 0;
      while (page.events.length > 0 && !dialect.done) yield takeEvent(page.events);
      holds.page.resize(0);
      if (!page.more || dialect.done) break;
      if (large) yield* waitForRoom();
    }
    return true;
  }

  async function* frames(): AsyncGenerator<string | Pieces> {
    yield dialect.opening;
    if (dialect.preface?.large) yield* waitForRoom();
    if (dialect.preface) yield dialect.preface.make().then(piecesOf);
    holds.page.resize(0);
    let lookAt = 0;
    while (!stop.aborted && !barred && !dialect.done) {
      const now = performance.now();
      const item = now >= lookAt ? "look" : backlog.next();
      if (Array.isArray(item) && (item.at(-1)?.seq ?? 0) <= cursor) continue;
      if (item === "look" || Array.isArray(item)) {
        if (!(yield* catchUp(item === "look" ? undefined : item))) {
          yield dialect.deleted();
          return;
        }
        if (item === "look") lookAt = performance.now() + LOOK_MS;
      } else if (item?.kind === "early") {
        // Resuming from it must skip nothing.
        if (cursor >= (seqBefore(item.id) as number)) yield dialect.early?.(item) ?? "";
      } else if (item) {
        yield dialect.preview(item);
      } else if (now >= pingAt) {
        yield ping();
      } else {
        await wake.wait(Math.min(lookAt, pingAt) - now);
      }
    }
  }
  return frames();
}
