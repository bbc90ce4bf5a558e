import { setTimeout as sleep } from "node:timers/promises";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { STANDING_TYPES, standingOf } from "../clients/standing.ts";
import { type Api, ApiError, pathOf } from "./api.ts";
import type { SessionEvent } from "./events.ts";

const RETRY_MS = 500;
const PATIENCE_MS = 60_000;

export interface Heard {
  event: SessionEvent;
  /** Whether it belongs to a turn before the last one that is followed. */
  earlier: boolean;
}

/**
 * Sends a message, if one is given, and follows the session to the end of that message's turn, or else of its open turns.
 * If a turn already waits, the event that says so comes first.
 */
export async function* followTurns(api: Api, sessionId: string, content?: object[]): AsyncGenerator<Heard> {
  const path = pathOf("sessions", sessionId, "events");
  const opened = content && (await openStream(api, path));
  const sent =
    content &&
    (await api.post<{ data: [{ id: string }] }>(path, { events: [{ type: "user.message", content }] })).data[0].id;
  const log = await api.list<SessionEvent & { id: string }>(path, { "types[]": STANDING_TYPES, limit: 1000 });
  if (sent) log.length = log.findIndex(({ id }) => id === sent) + 1;
  let { open, wait } = standingOf(log);
  const last = open.at(-1);
  if (wait) yield { event: wait, earlier: open[0] !== last };
  if (!last) return;
  for await (const event of eventsAfter(api, path, log.at(-1)?.id as string, opened)) {
    const earlier = open[0] !== last;
    open = "id" in event ? standingOf([event], open).open : open;
    yield { event, earlier: earlier && open.includes(last) };
    if (!open.includes(last)) return;
  }
}

const openStream = (api: Api, path: string, last?: string): Promise<Response> =>
  api.send(`${path}/stream?event_deltas[]=agent.message`, { headers: last ? { "last-event-id": last } : {} });

/** `opened` is a stream from before that event, which misses no delta. A broken connection is picked up where it broke. */
async function* eventsAfter(
  api: Api,
  path: string,
  after: string,
  opened: Response | undefined,
): AsyncGenerator<SessionEvent> {
  let [last, heardAt] = [after, Date.now()];
  for (let stream = opened; ; stream = await sleep(RETRY_MS, undefined)) {
    let reached = !stream;
    try {
      const body = (stream ?? (await openStream(api, path, last))).body as ReadableStream;
      for await (const { id, event, data } of body
        .pipeThrough(new TextDecoderStream())
        .pipeThrough(new EventSourceParserStream())) {
        heardAt = Date.now();
        if (reached) last = id ?? last;
        if (reached && event !== "ping") yield JSON.parse(data);
        reached ||= id === after;
      }
    } catch (error) {
      if ((error instanceof ApiError && error.status < 429) || Date.now() > heardAt + PATIENCE_MS) throw error;
    }
  }
}
