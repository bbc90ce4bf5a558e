import type { SDKMessage, SDKResultMessage, SDKUserMessage } from "@anthropic-ai/claude-agent-sdk";
import type { Agent } from "../agents/agent.ts";
import type { ResultBlock } from "../db/tables/calls.ts";
import type { CallRequest } from "../gate/call-request.ts";
import type { Report } from "./host.ts";
import { withoutProbe } from "./suggestions.ts";
import { callRequest } from "./tool-names.ts";

type ToolResultBlock = Extract<Exclude<SDKUserMessage["message"]["content"], string>[number], { type: "tool_result" }>;

/** Makes a reader for one process's messages. What the model said is not taken from them: the proxy has the original. */
export function translator(agent: Agent): (message: SDKMessage) => Report[] {
  const awaitingResult = new Map<string, CallRequest>();

  const resultOf = (block: ToolResultBlock): Report[] => {
    const call = awaitingResult.get(block.tool_use_id);
    awaitingResult.delete(block.tool_use_id);
    return call
      ? [{ type: "result", call, result: { content: contentOf(block), isError: block.is_error === true } }]
      : [];
  };

  return (message) => {
    switch (message.type) {
      case "assistant": {
        const subagent = message.parent_tool_use_id ? (message.subagent_type ?? "") : undefined;
        for (const block of message.message.content) {
          if (block.type !== "tool_use") continue;
          const call = callRequest(agent, block.id, block.name, block.input, subagent);
          awaitingResult.set(block.id, { ...call, agentId: message.agent_id });
        }
        return [{ type: "step", id: message.message.id }];
      }
      case "user": {
        const { content } = message.message;
        return typeof content === "string"
          ? []
          : content.flatMap((block) => (block.type === "tool_result" ? resultOf(block) : []));
      }
      case "system":
        if (message.subtype === "task_started" && message.task_type === "local_agent" && message.tool_use_id)
          return [{ type: "delegated", toolUseId: message.tool_use_id, agentId: message.task_id }];
        if (message.subtype === "compact_boundary") return [{ type: "compacted" }];
        if (message.subtype === "api_retry") return [{ type: "retrying" }];
        return message.subtype === "mirror_error" ? [{ type: "lost", cause: message.error }] : [];
      case "result":
        awaitingResult.clear();
        return [{ type: "ended", error: errorOf(message) }];
      default:
        return [];
    }
  };
}

/** A provider's refusal arrives as a "success" that is an error (see test/provider-faults.test.ts). */
function errorOf(result: SDKResultMessage): string | undefined {
  if (result.subtype === "success") return result.is_error ? result.result : undefined;
  return result.errors.join("\n") || result.subtype;
}

function contentOf({ content = [] }: ToolResultBlock): ResultBlock[] {
  if (typeof content === "string") return [{ type: "text", text: withoutProbe(content) }];
  return content.flatMap((block): ResultBlock[] => {
    if (block.type === "text") return [{ type: "text", text: block.text }];
    return block.type === "image" && block.source.type === "base64" ? [{ type: "image", source: block.source }] : [];
  });
}
