// The AI SDK's UI message stream.
import type { UIMessageChunk } from "ai";
import { textIn } from "../../../clients/content.ts";
import { type End, type Part, type Result, type ShownCall, sse } from "../parts.ts";
import type { Protocol } from "../reply-stream.ts";
import type { ToolPart } from "./request.ts";

export const replyIdOf = (messageEventId: string): string => `${messageEventId}_reply`;

/** Makes the chunks of one assistant message. The client refuses a result for a call that this message does not have. */
export class Chunks {
  readonly #sessionId: string;
  /** The calls that the message has, and whether each was put to the user. */
  readonly #calls: Map<string, boolean>;
  /** Whether the message's last step holds answers, which the client would send again and again. */
  #afterAnswers: boolean;

  /** `known`: the calls of a message that goes on. */
  constructor(sessionId: string, known: readonly ToolPart[] = []) {
    this.#sessionId = sessionId;
    this.#calls = new Map(known.map(({ toolCallId, approval }) => [toolCallId, approval !== undefined]));
    this.#afterAnswers = known.length > 0;
  }

  of(part: Part): UIMessageChunk[] {
    switch (part.is) {
      case "step":
        this.#afterAnswers = false;
        return [{ type: "start-step" }];
      case "text begins":
        return [{ type: "text-start", id: part.id }];
      case "text":
        return [{ type: "text-delta", id: part.id, delta: part.text }];
      case "text ends":
        return [{ type: "text-end", id: part.id }];
      case "text withdrawn":
        return [{ type: "reset-step" }];
      case "progress": {
        const { id, text: delta } = part;
        return [
          { type: "reasoning-start", id },
          { type: "reasoning-delta", id, delta },
          { type: "reasoning-end", id },
        ];
      }
      case "call":
        return this.#announce(part.call);
      case "result":
        return [this.#result(part)];
      case "file":
        return [
          { type: "file", ...part.file, providerMetadata: { tenantry: { filename: part.file.filename ?? null } } },
        ];
      case "data": {
        const { kind, id, data } = part;
        const call = part.kind === "waiting" ? this.#announce({ ...part.data, id }) : [];
        return [...call, { type: `data-${kind}`, id, data, ...(kind === "status" && { transient: true }) }];
      }
      case "end":
        return this.#end(part);
    }
  }

  /** `providerExecuted` keeps the client from running it. */
  #announce({ id: toolCallId, tool: toolName, input }: ShownCall, byClient = false): UIMessageChunk[] {
    if (this.#calls.has(toolCallId) && !byClient) return [];
    this.#calls.set(toolCallId, false);
    return [{ type: "tool-input-available", toolCallId, toolName, input, providerExecuted: !byClient }];
  }

  #result({ call: { id: toolCallId }, content, isError, outcome }: Result): UIMessageChunk {
    if (outcome === "denied" && this.#calls.get(toolCallId)) return { type: "tool-output-denied", toolCallId };
    if (isError)
      return {
        type: "tool-output-error",
        toolCallId,
        errorText: textIn(content),
        toolMetadata: { outcome: outcome ?? "failed" },
      };
    return {
      type: "tool-output-available",
      toolCallId,
      output: content.every(({ type }) => type === "text") ? parsed(textIn(content)) : content,
    };
  }

  /** `sendAutomaticallyWhen` looks at the last step alone, so what the client must answer has a step to itself. */
  #end({ own, stopped, error, output }: End): UIMessageChunk[] {
    const ownStep = own.length > 0 ? own.some(({ id }) => !this.#calls.has(id)) : this.#afterAnswers;
    const asked = own.flatMap(({ approval: approvalId, ...call }): UIMessageChunk[] =>
      approvalId
        ? [...this.#announce(call), { type: "tool-approval-request", approvalId, toolCallId: call.id }]
        : this.#announce(call, true),
    );
    const messageMetadata = { session_id: this.#sessionId, stopped, error: error ?? null, output };
    const finishReason = error ? "error" : own.length > 0 ? "tool-calls" : "stop";
    return [
      ...(ownStep ? [{ type: "start-step" } as const] : []),
      ...asked,
      { type: "finish", finishReason, messageMetadata },
      ...(error ? [{ type: "error", errorText: error } as const] : []),
    ];
  }
}

/** A tool's result is text to the model, and a page wants the value that the tool returned. */
function parsed(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && JSON.stringify(value) === text ? value : text;
  } catch {
    return text;
  }
}

/** With no `messageId`, the client's own last message goes on. */
export function uiMessageStream(
  sessionId: string,
  messageId: string | undefined,
  known?: readonly ToolPart[],
): Protocol {
  const chunks = new Chunks(sessionId, known);
  return {
    headers: { "x-vercel-ai-ui-message-stream": "v1" },
    opening: sse({ type: "start", messageId, messageMetadata: { session_id: sessionId } } satisfies UIMessageChunk),
    write: (parts) =>
      parts.map((part) => chunks.of(part).map(sse).join("") + (part.is === "end" ? "data: [DONE]\n\n" : "")).join(""),
  };
}
