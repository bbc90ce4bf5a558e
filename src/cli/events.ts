import type { BetaManagedAgentsStreamSessionEvents } from "@anthropic-ai/sdk/resources/beta/sessions/events";
import { textIn } from "../clients/content.ts";
import { noteIn, refusalIn } from "../clients/status-text.ts";

export type SessionEvent = BetaManagedAgentsStreamSessionEvents & {
  actor?: string;
  output?: unknown;
  handoff?: { status: keyof typeof HANDOFFS };
};

const HANDOFFS = {
  waiting: "A person was asked for, for ",
  cancelled: "The request for a person was cancelled by ",
  taken: "The conversation was taken by ",
  returned: "The conversation was given back by ",
};

const RESULT_CHARS = 200;

/** A line for people, for the events that they care about. */
export function describeEvent(event: SessionEvent): string | undefined {
  switch (event.type) {
    case "system.message":
      return `Note to the agent: ${textIn(event.content)}`;
    case "user.message":
    case "agent.message":
      return `${event.actor ?? "agent"}: ${textIn(event.content)}${"stopped" in event ? " [stopped]" : ""}`;
    case "session.updated":
      return event.handoff && `  ${HANDOFFS[event.handoff.status]}${event.actor}.`;
    case "agent.thinking":
      return noteIn(event) ? `  · ${noteIn(event)}` : undefined;
    case "agent.tool_use":
    case "agent.mcp_tool_use":
    case "agent.custom_tool_use":
      return `  → ${event.name} ${JSON.stringify(event.input)}${"background" in event ? `, which waits as ${event.id}` : ""}`;
    case "agent.tool_result":
    case "agent.mcp_tool_result":
      return `  ${event.is_error ? "✗" : "←"} ${textIn(event.content).replace(/\s+/g, " ").slice(0, RESULT_CHARS)}`;
    case "user.tool_confirmation":
      return `  ${event.result === "allow" ? "Allowed" : "Denied"} by ${event.actor}.${"still_needed" in event ? ` It needs ${event.still_needed} more.` : ""}`;
    case "session.error":
      return `Error: ${event.error.message}`;
    case "session.status_idle":
      return refusalIn(event);
    default:
      return undefined;
  }
}
