import type { HookCallback, Options } from "@anthropic-ai/claude-agent-sdk";
import type { Agent } from "../agents/agent.ts";
import type { Host } from "./host.ts";
import { callRequest } from "./tool-names.ts";

/** The gate waits for the response that holds the call to end, which can take many minutes. */
const HOOK_TIMEOUT_SECONDS = 3600;
const GATE_FAILED = "Not run: the gate could not check this call.";

/** PreToolUse is the only step of the CLI's permission check that sees every call, so the gate is there. */
export function gateCallbacks(agent: Agent, host: Pick<Host, "judge">): Pick<Options, "hooks" | "canUseTool"> {
  const judge: HookCallback = async (input) => {
    if (input.hook_event_name !== "PreToolUse") return {};
    const call = callRequest(agent, input.tool_use_id, input.tool_name, input.tool_input);
    // A hook that throws lets the tool run (see test/gate-failure.test.ts).
    const denial = await host.judge(call).catch(() => ({ deny: GATE_FAILED }));
    return {
      hookSpecificOutput: {
        hookEventName: "PreToolUse",
        permissionDecision: denial ? "deny" : "allow",
        permissionDecisionReason: denial?.deny,
      },
    };
  };
  return {
    hooks: { PreToolUse: [{ hooks: [judge], timeout: HOOK_TIMEOUT_SECONDS, onFailure: "block" }] },
    canUseTool: async () => ({ behavior: "deny", message: GATE_FAILED }),
  };
}
