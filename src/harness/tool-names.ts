import type { Agent } from "../agents/agent.ts";
import type { CallRequest } from "../gate/gate.ts";

/** Translates a call from the CLI's names to ours. Whatever is not one of the agent's own tools counts as a built-in. */
export function callRequest(agent: Agent, toolUseId: string, cliName: string, input: unknown): CallRequest {
  const own = agent.tools.find(({ server, name }) => cliName === `mcp__${server}__${name}`);
  return {
    toolUseId,
    server: own?.server ?? "builtin",
    // The model may make a name up, and it is stored as text.
    tool: own?.name ?? cliName.replace(/\p{C}/gu, "").slice(0, 128),
    input: typeof input === "object" && input !== null ? (input as Record<string, unknown>) : {},
  };
}
