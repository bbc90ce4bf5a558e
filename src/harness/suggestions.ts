// The CLI suggests no rules for a call that a hook told it to ask about, and left to itself it runs read-only commands
// unasked. So to get suggestions, the hook stays silent and puts a prefix before the command. The CLI knows no such
// program, so it always asks; if it ever did not, the shell would exit before the command. test/grants.test.ts pins it.

import type { PermissionUpdate } from "@anthropic-ai/claude-agent-sdk";
import type { Agent } from "../agents/agent.ts";
import { parseRule } from "../config/permission-rule.ts";
import type { CallRequest } from "../gate/call-request.ts";
import { matchesCommand } from "../gate/policy/allow-rules.ts";
import { plainCommands } from "../gate/policy/plain-commands.ts";

const PREFIX_COMMANDS = ["tenantry-unapproved", "exit 1"];
const PREFIX = PREFIX_COMMANDS.map((command) => `${command}; `).join("");

/** The input to show the CLI in place of the call's own, if that is safe: deny rules must match it just the same. */
export function probeInput(agent: Agent, { server, tool, input }: CallRequest): Record<string, unknown> | undefined {
  const commands = server === "builtin" && tool === "bash" && plainCommands(String(input.command));
  if (!commands) return undefined;
  // Behind the prefix, the gate could not tell that an ask rule wants a person asked every time.
  const askRules = agent.permissions.ask.map(parseRule).filter((rule) => rule?.tool === "Bash");
  if (askRules.some((rule) => commands.some((command) => matchesCommand(rule?.pattern ?? "*", command))))
    return undefined;
  if (agent.permissions.deny.some((rule) => /[;&|]/.test(rule))) return undefined;
  return { ...input, command: PREFIX + input.command };
}

export function withoutProbe(text: string): string {
  return text.replaceAll(PREFIX, "");
}

export function suggestedRules(suggestions: readonly PermissionUpdate[] = []): string[] {
  return suggestions
    .flatMap((update) => (update.type === "addRules" && update.behavior === "allow" ? update.rules : []))
    .filter(({ toolName, ruleContent }) => toolName === "Bash" && ruleContent && !PREFIX_COMMANDS.includes(ruleContent))
    .map(({ toolName, ruleContent }) => `${toolName}(${ruleContent})`);
}
