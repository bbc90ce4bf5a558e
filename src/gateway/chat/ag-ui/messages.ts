// A thread's history as an AG-UI client would hold it, had it heard every run.
import type { ContentPart, Message } from "@ag-ui/core";
import { textIn } from "../../../clients/content.ts";
import { clientIdOf, type Exchange } from "../parts.ts";
import { type AgUiEvent, RunEvents } from "./events.ts";

export function agUiMessages(exchanges: readonly Exchange[]): Message[] {
  const byId = new Map<string, Message>();
  const events = new RunEvents({ threadId: "", runId: "" });
  for (const exchange of exchanges) {
    const user = userMessage(exchange);
    byId.set(user.id, user);
    const heard = exchange.parts.flatMap((part) => events.of(part));
    for (const [index, event] of heard.entries()) {
      const message = messageOf(event, heard[index + 1]);
      if (message) byId.set(message.id, message);
    }
  }
  return [...byId.values()];
}

function userMessage({ message, files }: Exchange): Message {
  const [id, { content }] = [clientIdOf(message), message.body];
  if (files.length === 0) return { id, role: "user", content: textIn(content) };
  const attached = files.map(
    ({ url: value, mediaType: mimeType, filename }): ContentPart => ({
      type: mimeType.startsWith("image/") ? "image" : "document",
      source: { type: "url", value, mimeType },
      metadata: { filename },
    }),
  );
  return { id, role: "user", content: [...attached, ...content.filter((block) => block.type === "text")] };
}

/** The log has each text whole, so the event after its start holds all of it. */
function messageOf(event: AgUiEvent, next: AgUiEvent | undefined): Message | undefined {
  const content = next && "delta" in next && typeof next.delta === "string" ? next.delta : "";
  switch (event.type) {
    case "TEXT_MESSAGE_START":
      return { id: event.messageId, role: "assistant", name: event.name, metadata: event.metadata, content };
    case "REASONING_MESSAGE_START":
      return { id: event.messageId, role: "reasoning", content };
    case "TOOL_CALL_START": {
      const { toolCallId: id, toolCallName: name } = event;
      return { id, role: "assistant", toolCalls: [{ id, type: "function", function: { name, arguments: content } }] };
    }
    case "TOOL_CALL_RESULT":
      return {
        id: event.messageId,
        role: "tool",
        toolCallId: event.toolCallId,
        content: event.content,
        metadata: event.metadata,
      };
    case "ACTIVITY_SNAPSHOT":
      return { id: event.messageId, role: "activity", activityType: event.activityType, content: event.content };
    default:
      return undefined;
  }
}
