import { COMPUTABLE } from "../config/schema.ts";
import type { Computed } from "../db/tables/sessions.ts";
import type { Tool } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import type { Catalog } from "./catalog.ts";
import { configServers } from "./config-agents.ts";

/** An agent of the config with what its functions gave for a session. A part that is no function any more is the config's. */
export function tailor({ cipher, folder }: Catalog, agent: Agent, tenant: string, computed: Computed | null): Agent {
  if (!computed) return agent;
  const given = <Part extends keyof Agent["functions"]>(part: Part): Computed[Part] =>
    agent.functions[part] && computed[part];
  const [model, mcp] = [given("model") ?? agent.model, given("mcp")];
  return {
    ...agent,
    model,
    system: given("system") ?? agent.system,
    tools: availableIn(computed, agent.tools),
    subagents: Object.fromEntries(
      Object.entries(agent.subagents).map(([name, subagent]) => [
        name,
        { ...subagent, model: subagent.model || model },
      ]),
    ),
    mcp: mcp ? configServers(COMPUTABLE.mcp.parse(JSON.parse(cipher.open(tenant, mcp))), folder) : agent.mcp,
    skillFolders: given("skills") ?? [],
    network: given("network") ?? agent.network,
  };
}

/** The tools that a session was given. The gate asks again at each call. */
export function availableIn(computed: Computed | null, tools: readonly Tool[]): Tool[] {
  return tools.filter(({ name, available }) => !available || computed?.tools?.[name] !== false);
}
