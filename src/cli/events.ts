import { setTimeout as sleep } from "node:timers/promises";
import type { BetaManagedAgentsStreamSessionEvents } from "@anthropic-ai/sdk/resources/beta/sessions/events";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { type Api, ApiError, pathOf } from "./api.ts";

export type SessionEvent = BetaManagedAgentsStreamSessionEvents & { actor?: string; output?: unknown };

const RETRY_MS = 500;
const PATIENCE_MS = 60_000;
const RESULT_CHARS = 200;

export const textIn = (content: readonly { type: string; text?: string }[] = []): string =>
  content.map(({ type, text }) => text ?? `[${type}]`).join("\n");

/** A line for people, for the events that they care about. */
export function describeEvent(event: SessionEvent): string | undefined {
  switch (event.type) {
    case "user.message":
    case "agent.message":
      return `${event.actor ?? "agent"}: ${textIn(event.content)}`;
    case "agent.tool_use":
    case "agent.mcp_tool_use":
    case "agent.custom_tool_use":
      return `  → ${event.name} ${JSON.stringify(event.input)}`;
    case "agent.tool_result":
    case "agent.mcp_tool_result":
      return `  ${event.is_error ? "✗" : "←"} ${textIn(event.content).replace(/\s+/g, " ").slice(0, RESULT_CHARS)}`;
    case "user.tool_confirmation":
      return `  ${event.result === "allow" ? "Allowed" : "Denied"} by ${event.actor}.`;
    case "session.error":
      return `Error: ${event.error.message}`;
    default:
      return undefined;
  }
}

/** Sends a message, and gives every event after it, deltas included. A broken connection is picked up where it broke. */
export async function* sendAndFollow(api: Api, sessionId: string, content: object[]): AsyncGenerator<SessionEvent> {
  const path = pathOf("sessions", sessionId, "events");
  const open = (last?: string): Promise<Response> =>
    api.send(`${path}/stream?event_deltas[]=agent.message`, { headers: last ? { "last-event-id": last } : {} });
  let stream: Response | undefined = await open();
  const [{ id: first }] = (
    await api.post<{ data: [{ id: string }] }>(path, { events: [{ type: "user.message", content }] })
  ).data;
  let [last, reached, heardAt] = [first, false, Date.now()];
  for (;;) {
    try {
      reached ||= !stream;
      const { body } = stream ?? (await open(last));
      for await (const { id, event, data } of (body as ReadableStream)
        .pipeThrough(new TextDecoderStream())
        .pipeThrough(new EventSourceParserStream())) {
        heardAt = Date.now();
        if (reached) last = id ?? last;
        if (reached && event !== "ping") yield JSON.parse(data);
        reached ||= id === first;
      }
    } catch (error) {
      if ((error instanceof ApiError && error.status < 429) || Date.now() > heardAt + PATIENCE_MS) throw error;
    }
    stream = undefined;
    await sleep(RETRY_MS);
  }
}
