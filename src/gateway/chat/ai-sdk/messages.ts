// A chat's history as `useChat` would hold it, had it heard every stream.
import type { UIMessageChunk } from "ai";
import { clientIdOf, type Exchange } from "../parts.ts";
import { Chunks, replyIdOf } from "./chunks.ts";

type UiPart = { type: string } & Record<string, unknown>;

export interface UiMessage {
  id: string;
  role: "user" | "assistant";
  parts: UiPart[];
  metadata?: unknown;
}

export function uiMessages(sessionId: string, exchanges: readonly Exchange[]): UiMessage[] {
  const byId = new Map<string, UiPart>();
  const moved = new Set<UiPart | undefined>();
  const messages = exchanges.flatMap(({ message, files, parts }): UiMessage[] => {
    const texts = message.body.content.flatMap((block) => (block.type === "text" ? [{ ...block }] : []));
    const reply: UiMessage = { id: replyIdOf(message.id), role: "assistant", parts: [] };
    // A call that ends in a later message is shown there alone.
    const add = (id: string, part: UiPart): void => {
      moved.add(byId.get(id));
      byId.set(id, part);
      reply.parts.push(part);
    };
    const chunks = new Chunks(sessionId);
    for (const chunk of parts.flatMap((part) => chunks.of(part))) {
      if (chunk.type === "finish") reply.metadata = chunk.messageMetadata;
      else if (chunk.type === "start-step") reply.parts.push({ type: "step-start" });
      else if (chunk.type === "file") reply.parts.push({ ...chunk });
      else fold(chunk, add, (id, fields) => Object.assign(byId.get(id) ?? {}, fields));
    }
    const user: UiMessage = {
      id: clientIdOf(message),
      role: "user",
      parts: [...files.map((file) => ({ type: "file", ...file })), ...texts],
    };
    return reply.parts.length > 0 || parts.some((part) => part.is === "end" && part.error) ? [user, reply] : [user];
  });
  return messages.map((message) => ({ ...message, parts: message.parts.filter((part) => !moved.has(part)) }));
}

/** The log has each text whole, so it comes in one delta. */
function fold(
  chunk: UIMessageChunk,
  add: (id: string, part: UiPart) => void,
  update: (id: string, fields: object) => void,
): void {
  if (chunk.type === "text-delta") add(chunk.id, { type: "text", text: chunk.delta, state: "done" });
  else if (chunk.type === "reasoning-delta")
    add(chunk.id, { type: "reasoning", id: chunk.id, text: chunk.delta, state: "done" });
  else if (chunk.type === "tool-input-available") {
    const { toolName, type: _, ...call } = chunk;
    add(call.toolCallId, { type: `tool-${toolName}`, state: "input-available", ...call });
  } else if (chunk.type === "tool-approval-request")
    update(chunk.toolCallId, { state: "approval-requested", approval: { id: chunk.approvalId } });
  else if (chunk.type === "tool-output-available" || chunk.type === "tool-output-error") {
    const { type, ...result } = chunk;
    update(result.toolCallId, { state: type.replace("tool-", ""), ...result });
  } else if ("data" in chunk && !chunk.transient) add(`${chunk.type} ${chunk.id}`, { ...chunk });
}
