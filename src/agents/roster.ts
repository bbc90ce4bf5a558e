// What each of an agent's subagents is.
import type { AgentSpec } from "../db/tables/records.ts";
import { type Agent, lists } from "./agent.ts";
import { describeAgent } from "./describe.ts";

export interface ThreadAgent {
  id: string;
  version: number;
  spec: AgentSpec;
}

/** The subagent of that name as any user may see it. With no name, or one that the agent lacks, it has no tools. */
export function threadAgent(agent: Agent, name: string | undefined): ThreadAgent {
  const subagent = name !== undefined && Object.hasOwn(agent.subagents, name) ? agent.subagents[name] : undefined;
  const { description = null, system = null, model = agent.model, tools: names = [] } = subagent ?? {};
  const spec = describeAgent({
    ...agent,
    id: name ?? agent.id,
    description,
    system,
    model,
    functions: {},
    builtins: Object.fromEntries(Object.entries(agent.builtins).filter(([builtin]) => names.includes(builtin))),
    tools: agent.tools.filter(({ server, name: tool }) => server === "app" && lists(names, { server, tool })),
    mcp: agent.mcp.filter((server) => names.includes(server.name)),
  });
  return { id: agent.id, version: agent.version, spec };
}
