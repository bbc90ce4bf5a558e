import type { CheckedAgent, CheckedConfig } from "../config/check.ts";
import { DEFAULT_CAPS } from "../config/settings.ts";
import type { Roster } from "../db/tables/records.ts";
import { configTool } from "../tools/config-tool.ts";
import type { McpServer } from "../tools/mcp-server.ts";
import type { Tool } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import { configSkills } from "./config-skills.ts";

/** The config's agents by id, in the order they were written. */
export function configAgents(config: CheckedConfig, toolSecret?: () => string[]): ReadonlyMap<string, Agent> {
  return new Map(Object.entries(config.agents).map(([id, agent]) => [id, configAgent(id, agent, config, toolSecret)]));
}

export function configTools(tools: CheckedAgent["tools"], toolSecret?: () => string[]): Tool[] {
  return Object.entries(tools).map(([name, tool]) => configTool(name, tool, toolSecret));
}

export function configServers(mcp: CheckedAgent["mcp"], cwd: string): McpServer[] {
  return Object.entries(mcp).map(([name, { url, headers, command = "", args, env, tools, timeout }]) => ({
    name,
    address: url ? { url, headers } : { command, args, env, cwd },
    trusted: true,
    timeoutMs: timeout,
    policy: (tool) => (tools instanceof Map ? tools.get(tool) : tools),
  }));
}

function rosterOf(own: string, members: readonly string[]): Roster | undefined {
  const agents = members.map((id) => (id === own ? "self" : ({ id, version: 1, ofConfig: true } as const)));
  return agents.length > 0 ? { type: "coordinator", agents, inline: false, advisor: null } : undefined;
}

function configAgent(id: string, agent: CheckedAgent, config: CheckedConfig, toolSecret?: () => string[]): Agent {
  return {
    id,
    version: 1,
    description: agent.description ?? null,
    available: agent.available,
    functions: agent.functions,
    model: agent.model,
    system: agent.system ?? null,
    tools: configTools(agent.tools, toolSecret),
    builtins: agent.builtins,
    permissions: agent.permissions,
    subagents: Object.fromEntries(
      Object.entries(agent.subagents).map(([name, subagent]) => [
        name,
        { ...subagent, model: subagent.model ?? agent.model },
      ]),
    ),
    roster: rosterOf(id, agent.members),
    web: [agent.web],
    memory: agent.memory,
    memoryStores: agent.memoryStores,
    packages: agent.packages,
    secrets: agent.secrets,
    lifecycle: agent.lifecycle,
    network: agent.network,
    networkBound: ["*"],
    mcp: configServers(agent.mcp, config.folder),
    skills: configSkills(id, config.folder, agent.skills),
    storedSkills: [],
    skillFolders: [],
    output: agent.output,
    caps: { ...DEFAULT_CAPS, ...config.caps, ...agent.caps },
    sleepAfterMs: agent.sleepAfterMs,
    handoff: agent.handoff,
    frontEndTools: agent.frontEndTools,
  };
}
