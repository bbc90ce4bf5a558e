import { whyNoMember } from "../config/member-checks.ts";
import { COMPUTABLE } from "../config/schema.ts";
import { Refusal } from "../db/refusal.ts";
import type { Roster } from "../db/tables/records.ts";
import type { Computed } from "../db/tables/sessions.ts";
import type { Tool } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import { answersOf, isConditional } from "./answers.ts";
import type { Catalog } from "./catalog.ts";
import { configServers } from "./config-agents.ts";
import { describeAgent } from "./describe.ts";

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

/** An agent of the config as a member of a session's roster. Undefined unless it is known to be available. */
export function configMember(
  catalog: Catalog,
  id: string,
  tenant: string,
  computed: Computed | null,
): Agent | undefined {
  const agent = catalog.agents.get(id);
  if (!agent)
    throw new Refusal(
      "not_found",
      `The member "${id}" is no longer in the config. Put it back, or take it off the roster.`,
    );
  if (agent.roster || Object.keys(agent.subagents).length > 0) throw new Refusal("invalid", whyNoMember(id));
  const answers = answersOf(computed, id);
  if (answers === false || (!answers && isConditional(agent))) return undefined;
  return tailor(catalog, agent, tenant, answers ?? null);
}

/** A roster as a session shows it: with its members of the config described, or left out if they are not available. */
export function tailorRoster(catalog: Catalog, roster: Roster, tenant: string, computed: Computed | null): Roster {
  const agents = roster.agents.flatMap((entry): Roster["agents"] => {
    if (entry === "self" || !entry.ofConfig) return [entry];
    const member = configMember(catalog, entry.id, tenant, computed);
    return member ? [{ ...entry, spec: describeAgent(member) }] : [];
  });
  return { ...roster, agents };
}

/** The tools that a session was given. The gate asks again at each call. */
export function availableIn(computed: Computed | null, tools: readonly Tool[]): Tool[] {
  return tools.filter(({ name, available }) => !available || computed?.tools?.[name] !== false);
}
