import { useEffect, useState } from "react";
import { getAll } from "./client.ts";
import { follow, sessionStreams } from "./follow.ts";
import type { SessionEvent } from "./types.ts";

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
    void followLog(
      sessionId,
      stop.signal,
      (change) => stop.signal.aborted || setLog((last) => ({ ...last, ...change(last) })),
    );
    sessionStreams.set(sessionStreams.get() + 1);
    return () => {
      stop.abort();
      sessionStreams.set(sessionStreams.get() - 1);
    };
  }, [sessionId]);
  return log;
}

function followLog(
  sessionId: string,
  signal: AbortSignal,
  update: (change: (log: Log) => Partial<Log>) => void,
): Promise<void> {
  const path = `sessions/${encodeURIComponent(sessionId)}/events`;
  let last: string | undefined;
  let known = new Set<string>();
  return follow(`${path}/stream?event_deltas[]=agent.message`, signal, {
    headers: (): Record<string, string> => (last ? { "last-event-id": last } : {}),
    // The stream is opened before the log is listed, so that nothing falls between them.
    async opened() {
      const listed = last ? undefined : await getAll<SessionEvent>(`${path}?limit=1000`);
      if (listed) known = new Set(listed.map(({ id }) => id));
      last ??= listed?.at(-1)?.id;
      update(() => ({ ...(listed && { events: listed }), offline: false }));
    },
    heard({ id, data }) {
      if (id && known.has(id)) return;
      last = id ?? last;
      const frame: Frame = JSON.parse(data);
      update((log) => apply(log, frame));
    },
    dropped: () => update(() => ({ offline: true })),
    refused: (error) => update(() => ({ error })),
  });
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
