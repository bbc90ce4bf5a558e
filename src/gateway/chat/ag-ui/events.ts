// AG-UI's events.
import type { Event, Interrupt, RunFinishedOutcome, ToolCallResultEvent } from "@ag-ui/core";
import { textIn } from "../../../clients/content.ts";
import type { ClientResult } from "../../../sessions/log/events.ts";
import type { End, OwnCall, Part, ShownCall } from "../parts.ts";

/** An event with its type as text, where the package has an enum. */
type Plain<Each> = Each extends { type: infer Type extends string } ? Omit<Each, "type"> & { type: `${Type}` } : never;
export type AgUiEvent = Plain<Event>;

export interface Run {
  threadId: string;
  runId: string;
}

const ANSWER = {
  type: "object",
  properties: { approved: { type: "boolean" }, reason: { type: "string" } },
  required: ["approved"],
};

/** Makes the events of one run. */
export class RunEvents {
  readonly #run: Run;
  readonly #calls = new Set<string>();

  constructor(run: Run) {
    this.#run = run;
  }

  of(part: Part): AgUiEvent[] {
    switch (part.is) {
      case "step":
        return [];
      case "text begins":
        return [{ type: "TEXT_MESSAGE_START", messageId: part.id, role: "assistant" }];
      case "text":
        return [{ type: "TEXT_MESSAGE_CONTENT", messageId: part.id, delta: part.text }];
      case "text ends":
        return [{ type: "TEXT_MESSAGE_END", messageId: part.id }];
      case "text withdrawn":
        return part.ids.map((messageId) => ({ type: "TEXT_MESSAGE_END", messageId }));
      case "progress": {
        const { id: messageId, text: delta } = part;
        return [
          { type: "REASONING_START", messageId },
          { type: "REASONING_MESSAGE_START", messageId, role: "reasoning" },
          { type: "REASONING_MESSAGE_CONTENT", messageId, delta },
          { type: "REASONING_MESSAGE_END", messageId },
          { type: "REASONING_END", messageId },
        ];
      }
      case "call":
        return this.#announce(part.call);
      case "result": {
        const metadata = { outcome: part.outcome ?? (part.isError ? "failed" : "succeeded") };
        return [
          {
            type: "TOOL_CALL_RESULT",
            messageId: part.id,
            toolCallId: part.call.id,
            content: contentOf(part.content),
            metadata,
          },
        ];
      }
      case "file":
        return [{ type: "ACTIVITY_SNAPSHOT", messageId: part.id, activityType: "file", content: part.file }];
      case "data":
        return this.#data(part);
      case "end":
        return [...part.own.flatMap((call) => this.#announce(call)), this.#last(part)];
    }
  }

  /** A call that waits for another is an activity alone. A client takes a call with no result for its own to run. */
  #data({ kind, id, data }: Part & { is: "data" }): AgUiEvent[] {
    if (kind === "status") return [{ type: "CUSTOM", name: kind, value: data }];
    if (kind !== "person")
      return [{ type: "ACTIVITY_SNAPSHOT", messageId: `${kind}_${id}`, activityType: kind, content: data }];
    return [
      {
        type: "TEXT_MESSAGE_START",
        messageId: id,
        role: "assistant",
        name: data.name,
        metadata: { person: data.user },
      },
      ...this.of({ is: "text", id, text: data.text }),
      ...this.of({ is: "text ends", id }),
    ];
  }

  #announce({ id: toolCallId, tool: toolCallName, input }: ShownCall): AgUiEvent[] {
    if (this.#calls.has(toolCallId)) return [];
    this.#calls.add(toolCallId);
    return [
      { type: "TOOL_CALL_START", toolCallId, toolCallName },
      { type: "TOOL_CALL_ARGS", toolCallId, delta: JSON.stringify(input) },
      { type: "TOOL_CALL_END", toolCallId },
    ];
  }

  #last({ own, stopped, error, output }: End): AgUiEvent {
    if (error) return { type: "RUN_ERROR", message: error };
    const interrupts = own.flatMap(interruptOf);
    const pending = own.length > 0 && { pendingToolCallIds: own.map(({ id }) => id) };
    const outcome: RunFinishedOutcome =
      interrupts.length > 0
        ? { type: "interrupt", interrupts }
        : stopped
          ? { type: "cancelled" }
          : { type: "success", ...pending };
    return { type: "RUN_FINISHED", ...this.#run, outcome, result: output };
  }
}

function interruptOf({ approval: id, id: toolCallId, tool }: OwnCall): Interrupt[] {
  return id ? [{ id, toolCallId, reason: "tool_call", message: `Allow ${tool}?`, responseSchema: ANSWER }] : [];
}

/** What a client gave by reference, it has already. */
function contentOf(blocks: ClientResult["content"]): ToolCallResultEvent["content"] {
  if (blocks.every(({ type }) => type === "text")) return textIn(blocks);
  return blocks.flatMap((block): Exclude<ToolCallResultEvent["content"], string> => {
    if (block.type === "text") return [block];
    if (block.type === "search_result" || block.source.type !== "base64") return [];
    return [
      { type: block.type, source: { type: "data", value: block.source.data, mimeType: block.source.media_type } },
    ];
  });
}
