// What each of an agent's subagents is.
import type { AgentSpec } from "../db/tables/records.ts";
import { type Agent, lists, subagentOf } from "./agent.ts";
import { describeAgent } from "./describe.ts";

export interface ThreadAgent {
  id: string;
  version: number;
  spec: AgentSpec;
  /** Set for one that is no saved agent. `id` and `version` are then its coordinator's. */
  type?: "inline" | "advisor";
}

/** The subagent of that name as any user may see it. With no name, or one that the agent lacks, it has no tools. */
export function threadAgent(agent: Agent, name: string | undefined): ThreadAgent {
  const subagent = subagentOf(agent, name);
  if (subagent?.shown) return subagent.shown;
  const { description = null, system = null, model = agent.model, tools: names = [] } = subagent ?? {};
  const spec = describeAgent({
    ...agent,
    id: name ?? agent.id,
    description,
    system,
    model,
    functions: {},
    roster: undefined,
    builtins: Object.fromEntries(Object.entries(agent.builtins).filter(([builtin]) => names.includes(builtin))),
    tools: agent.tools.filter(({ server, name: tool }) => server === "app" && lists(names, { server, tool })),
    mcp: agent.mcp.filter((server) => names.includes(server.name)),
  });
  return { id: agent.id, version: agent.version, spec };
}
