import type { Agent } from "../agents/agent.ts";
import { CLI_NAMES } from "../config/builtins.ts";
import type { CallRequest } from "../gate/call-request.ts";
import type { Tool } from "../tools/tool.ts";

/** The built-in that starts a subagent. An agent has it if it declares any. */
export const DELEGATE = "Agent";

const OUR_NAMES = new Map([...Object.entries(CLI_NAMES), ["agent", DELEGATE]].map(([ours, cli]) => [cli, ours]));

const mcpName = ({ server, name }: Tool): string => `mcp__${server}__${name}`;

/** The CLI's names for the agent's tools and built-ins that go by `name`. */
export function cliNames(agent: Agent, name: string): string[] {
  const builtins = Object.entries(CLI_NAMES).filter(([ours]) => ours === name && Object.hasOwn(agent.builtins, ours));
  return [...builtins.map(([, cli]) => cli), ...agent.tools.filter((tool) => tool.name === name).map(mcpName)];
}

/** Translates a call from the CLI's names to ours. Whatever is not one of the agent's own tools counts as a built-in. */
export function callRequest(
  agent: Agent,
  toolUseId: string,
  cliName: string,
  input: unknown,
  subagent: string | undefined,
): CallRequest {
  const own = agent.tools.find((tool) => cliName === mcpName(tool));
  return {
    toolUseId,
    server: own?.server ?? "builtin",
    // The model may make a name up, and it is stored as text.
    tool: own?.name ?? OUR_NAMES.get(cliName) ?? cliName.replace(/\p{C}/gu, "").slice(0, 128),
    input: typeof input === "object" && input !== null ? (input as Record<string, unknown>) : {},
    subagent,
  };
}
