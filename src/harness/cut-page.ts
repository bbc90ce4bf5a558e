import type { HookCallback, HookCallbackMatcher } from "@anthropic-ai/claude-agent-sdk";
import { type Agent, actingAgent } from "../agents/agent.ts";
import { CLI_NAMES } from "../config/builtins.ts";
import { webLimits } from "../gate/policy/web-limits.ts";

/** Tokens are not counted here, so this is an estimate. */
const BYTES_PER_TOKEN = 4;

/** A PostToolUse hook that holds what web_fetch has brought to the caller's `max_content_tokens`. */
export function cutPages(agent: Agent): HookCallbackMatcher {
  const cut: HookCallback = async (hook) => {
    const caller = actingAgent(agent, hook.agent_id && hook.agent_type);
    const tokens = webLimits(caller, "web_fetch").find(({ maxTokens }) => maxTokens)?.maxTokens;
    if (!tokens || hook.hook_event_name !== "PostToolUse") return {};
    const output = hook.tool_response as { result: string };
    if (Buffer.byteLength(output.result) <= tokens * BYTES_PER_TOKEN) return {};
    const { read } = new TextEncoder().encodeInto(output.result, new Uint8Array(tokens * BYTES_PER_TOKEN));
    const result = `${output.result.slice(0, read)}\n\n[Cut off at about ${tokens} tokens.]`;
    return { hookSpecificOutput: { hookEventName: "PostToolUse", updatedToolOutput: { ...output, result } } };
  };
  return { matcher: CLI_NAMES.web_fetch, hooks: [cut] };
}
