import type Anthropic from "@anthropic-ai/sdk";
import type { BetaManagedAgentsStreamSessionEvents as SessionEvent } from "@anthropic-ai/sdk/resources/beta/sessions/events";
import type { MessageBlock } from "../sessions/log/events.ts";
import { textOf } from "./conversation.ts";

export interface Call {
  tool: string;
  input: Record<string, unknown>;
  /** Unset while the call waits. */
  result?: string;
  isError: boolean;
}

export interface Turn {
  /** The agent's messages, with a blank line between them. */
  text: string;
  calls: Call[];
  events: SessionEvent[];
  /** Why the session went idle, such as "end_turn". */
  stopReason: string;
  /** The message of the turn's last `session.error`. */
  error?: string;
  /** The structured output, for an agent that has one. */
  output?: unknown;
}

/** Sends a message to an idle session and gives the events that follow, up to `session.status_idle`. */
export function say(client: Anthropic, sessionId: string, message: string | MessageBlock[]): Promise<SessionEvent[]> {
  const content = typeof message === "string" ? [{ type: "text", text: message } as const] : message;
  return eventsAfter(client, sessionId, () =>
    client.beta.sessions.events.send(sessionId, { events: [{ type: "user.message", content }] }),
  );
}

/** Gives the events that follow `act`, up to `session.status_idle`. None follow unless its answer `wakes` the session. */
export async function eventsAfter<Answer>(
  client: Anthropic,
  sessionId: string,
  act: () => Promise<Answer>,
  wakes: (answer: Answer) => boolean = () => true,
): Promise<SessionEvent[]> {
  const stream = await client.beta.sessions.events.stream(sessionId);
  const events: SessionEvent[] = [];
  try {
    if (!wakes(await act())) return events;
    for await (const event of stream) {
      events.push(event);
      if (event.type === "session.status_idle") return events;
      if (event.type === "session.status_terminated") break;
    }
  } finally {
    stream.controller.abort();
  }
  throw new Error(`Session ${sessionId} ended before it went idle. Its events: ${JSON.stringify(events)}`);
}

/** The first call that waits for a decision, if the events end so. */
export function waitingIn(events: readonly SessionEvent[]): string | undefined {
  const last = events.at(-1);
  const stop = last?.type === "session.status_idle" ? last.stop_reason : undefined;
  return stop?.type === "requires_action" ? stop.event_ids[0] : undefined;
}

export function toTurn(events: SessionEvent[]): Turn {
  const texts: string[] = [];
  const calls = new Map<string, Call>();
  const turn: Pick<Turn, "stopReason" | "error" | "output"> = { stopReason: "" };
  for (const event of events) {
    switch (event.type) {
      case "agent.message":
        texts.push(textOf(event.content));
        break;
      case "agent.tool_use":
      case "agent.mcp_tool_use":
      case "agent.custom_tool_use":
        calls.set(event.id, { tool: event.name, input: event.input, isError: false });
        break;
      case "agent.tool_result":
      case "agent.mcp_tool_result": {
        const call = calls.get(event.type === "agent.tool_result" ? event.tool_use_id : event.mcp_tool_use_id);
        if (call) Object.assign(call, { result: textOf(event.content), isError: event.is_error === true });
        break;
      }
      case "session.error":
        turn.error = event.error.message;
        break;
      case "session.status_idle":
        turn.stopReason = event.stop_reason.type;
        if ("output" in event) turn.output = event.output;
    }
  }
  return { text: texts.join("\n\n"), calls: [...calls.values()], events, ...turn };
}
