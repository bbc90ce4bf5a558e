import type {
  CanUseTool,
  HookCallback,
  HookCallbackMatcher,
  Options,
  PreToolUseHookSpecificOutput,
} from "@anthropic-ai/claude-agent-sdk";
import type { Agent } from "../agents/agent.ts";
import { CLI_NAMES } from "../config/builtins.ts";
import type { Denial } from "../gate/call-request.ts";
import type { Host } from "./host.ts";
import { probeInput, suggestedRules, withoutProbe } from "./suggestions.ts";
import { callRequest, cliInput } from "./tool-names.ts";

/** The gate waits for the response that holds the call to end, which can take many minutes. */
const HOOK_TIMEOUT_SECONDS = 3600;
/** Comes back as the reason for asking, unless the CLI has a reason of its own (see test/permission-order.test.ts). */
const PASSED = "Passed by the gate.";
const GATE_FAILED: Denial = { deny: "Not run: the gate could not check this call." };

/**
 * PreToolUse is the only step of the CLI's permission check that sees every call, so the gate judges there. It never
 * answers "allow": "ask" takes the call through the CLI's deny and ask rules, and past every mode and allow rule, to
 * `canUseTool`, which is the last stop before a built-in runs.
 */
export function gateCallbacks(
  agent: Agent,
  host: Pick<Host, "judge" | "admit" | "ran">,
  ...afterTools: HookCallbackMatcher[]
): Pick<Options, "hooks" | "canUseTool"> {
  const probed = new Set<string>();

  const judge: HookCallback = async (hook) => {
    if (hook.hook_event_name !== "PreToolUse") return {};
    const subagent = hook.agent_id === undefined ? undefined : (hook.agent_type ?? "");
    const call = callRequest(agent, hook.tool_use_id, hook.tool_name, hook.tool_input, subagent);
    // A hook that throws lets the tool run (see test/gate-failure.test.ts).
    const answer = await host.judge({ ...call, agentId: hook.agent_id }).catch(() => GATE_FAILED);
    if ("deny" in answer) return output({ permissionDecision: "deny", permissionDecisionReason: answer.deny });

    const probe = answer.rememberable && probeInput(agent, call);
    if (probe) {
      probed.add(call.toolUseId);
      return output({ updatedInput: probe });
    }
    const edit =
      answer.note && call.server === "builtin"
        ? { updatedInput: cliInput(agent, hook.tool_name, answer.input), additionalContext: answer.note }
        : {};
    return output({ permissionDecision: "ask", permissionDecisionReason: PASSED, ...edit });
  };

  const canUseTool: CanUseTool = async (name, input, { toolUseID, decisionReason, ...offered }) => {
    const wasProbed = probed.delete(toolUseID);
    const asks = !wasProbed && decisionReason !== PASSED && name !== "AskUserQuestion";
    const answer = await host
      .admit(toolUseID, {
        asks,
        title: offered.title ?? offered.displayName,
        description: wasProbed ? withoutProbe(String(input.description ?? input.command)) : offered.description,
        reason: asks ? decisionReason : undefined,
        blocked_path: offered.blockedPath,
        suggested_rules: suggestedRules(offered.suggestions),
      })
      .catch(() => GATE_FAILED);
    return "deny" in answer
      ? { behavior: "deny", message: answer.deny }
      : { behavior: "allow", updatedInput: cliInput(agent, name, answer.input) };
  };

  const ran: HookCallback = async (hook) => {
    if (hook.hook_event_name !== "PostToolUse" && hook.hook_event_name !== "PostToolUseFailure") return {};
    const note = await host.ran(callRequest(agent, "", hook.tool_name, {}, undefined));
    return note ? { hookSpecificOutput: { hookEventName: hook.hook_event_name, additionalContext: note } } : {};
  };
  const afterBuiltins = [{ matcher: Object.values(CLI_NAMES).join("|"), hooks: [ran], timeout: HOOK_TIMEOUT_SECONDS }];

  return {
    canUseTool,
    hooks: {
      PreToolUse: [{ hooks: [judge], timeout: HOOK_TIMEOUT_SECONDS, onFailure: "block" }],
      PostToolUse: [...afterBuiltins, ...afterTools],
      PostToolUseFailure: afterBuiltins,
    },
  };
}

function output(fields: Omit<PreToolUseHookSpecificOutput, "hookEventName">): {
  hookSpecificOutput: PreToolUseHookSpecificOutput;
} {
  return { hookSpecificOutput: { hookEventName: "PreToolUse", ...fields } };
}
