import type { CheckedAgent, CheckedConfig } from "../config/check.ts";
import { DEFAULT_CAPS } from "../config/settings.ts";
import { configTool } from "../tools/config-tool.ts";
import type { Agent } from "./agent.ts";

/** The config's agents by id, in the order they were written. */
export function configAgents(config: CheckedConfig): ReadonlyMap<string, Agent> {
  return new Map(Object.entries(config.agents).map(([id, agent]) => [id, configAgent(id, agent, config)]));
}

function configAgent(id: string, agent: CheckedAgent, config: CheckedConfig): Agent {
  return {
    id,
    version: 1,
    description: agent.description ?? null,
    model: agent.model,
    system: agent.system ?? null,
    tools: Object.entries(agent.tools).map(([name, tool]) => configTool(name, tool)),
    builtins: agent.builtins,
    permissions: agent.permissions,
    subagents: Object.fromEntries(
      Object.entries(agent.subagents).map(([name, subagent]) => [
        name,
        { ...subagent, model: subagent.model ?? agent.model },
      ]),
    ),
    memory: agent.memory,
    lifecycle: agent.lifecycle,
    network: agent.network,
    caps: { ...DEFAULT_CAPS, ...config.caps, ...agent.caps },
    sleepAfterMs: agent.sleepAfterMs,
  };
}
