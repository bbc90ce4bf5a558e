import { EventSourceParserStream } from "eventsource-parser/stream";
import { useEffect, useState } from "react";
import { getAll, send } from "./client.ts";
import { ApiError } from "./errors.ts";
import { backOff } from "./pace.ts";
import type { SessionEvent } from "./types.ts";

const LOOK_MS = 300;
/** The server pings every 15 seconds, so a stream that is silent for this long is dead. */
const SILENCE_MS = 40_000;

export interface Log {
  events: SessionEvent[] | undefined;
  /** The message that is being written. */
  draft: { id: string; text: string } | undefined;
  offline: boolean;
  error: Error | undefined;
}

type Frame =
  | SessionEvent
  | { type: "event_start"; event: { id: string } }
  | { type: "event_delta"; event_id: string; delta: { content: { text: string } } }
  | { type: "ping" };

const EMPTY: Log = { events: undefined, draft: undefined, offline: false, error: undefined };

/** A session's whole log, kept up to date. After a break it goes on from the last event that it has. */
export function useEvents(sessionId: string): Log {
  const [log, setLog] = useState(EMPTY);
  useEffect(() => {
    const stop = new AbortController();
    setLog(EMPTY);
    void follow(
      sessionId,
      stop.signal,
      (change) => stop.signal.aborted || setLog((last) => ({ ...last, ...change(last) })),
    );
    return () => stop.abort();
  }, [sessionId]);
  return log;
}

async function follow(
  sessionId: string,
  signal: AbortSignal,
  update: (change: (log: Log) => Partial<Log>) => void,
): Promise<void> {
  const path = `sessions/${encodeURIComponent(sessionId)}/events`;
  let last: string | undefined;
  let failures = 0;
  while (!signal.aborted) {
    const silent = new AbortController();
    let timer: number | undefined;
    try {
      const open = (): Promise<Response> =>
        send(`${path}/stream?event_deltas[]=agent.message`, {
          signal: AbortSignal.any([signal, silent.signal]),
          headers: last ? { "last-event-id": last } : {},
        });
      // The stream is opened before the log is listed, so that nothing falls between them.
      const { body } = await open();
      const listed = last ? undefined : await getAll<SessionEvent>(`${path}?limit=1000`);
      const known = new Set(listed?.map(({ id }) => id));
      last ??= listed?.at(-1)?.id;
      update(() => ({ ...(listed && { events: listed }), offline: false }));
      failures = 0;
      const frames = (body as ReadableStream)
        .pipeThrough(new TextDecoderStream())
        .pipeThrough(new EventSourceParserStream())
        .getReader();
      for (;;) {
        clearTimeout(timer);
        timer = window.setTimeout(() => silent.abort(), SILENCE_MS);
        const { value } = await frames.read();
        if (!value) break;
        if (value.id && known.has(value.id)) continue;
        last = value.id ?? last;
        const frame: Frame = JSON.parse(value.data);
        update((log) => apply(log, frame));
      }
    } catch (error) {
      if (error instanceof ApiError && [400, 401, 403, 404].includes(error.status)) return update(() => ({ error }));
      failures++;
      update(() => ({ offline: true }));
    } finally {
      clearTimeout(timer);
      silent.abort();
    }
    await (failures > 0 ? backOff(failures) : new Promise((resume) => setTimeout(resume, LOOK_MS)));
  }
}

function apply({ events = [], draft }: Log, frame: Frame): Partial<Log> {
  if (frame.type === "ping") return {};
  if (frame.type === "event_start")
    return events.some(({ id }) => id === frame.event.id) ? {} : { draft: { id: frame.event.id, text: "" } };
  if (frame.type === "event_delta")
    return draft?.id === frame.event_id ? { draft: { ...draft, text: draft.text + frame.delta.content.text } } : {};
  // A response that broke off is asked for again, and its preview never gets an event.
  const abandoned = frame.type === "span.model_request_end" && frame.is_error;
  const over =
    abandoned || frame.id === draft?.id || frame.type === "session.error" || frame.type.startsWith("session.status_");
  return { events: [...events, frame], draft: over ? undefined : draft };
}
