// Brings a session's agent, wherever it was defined, into the one form that workers run.
import type { AgentSpec } from "../db/tables/records.ts";
import type { AgentSnapshot, Computed } from "../db/tables/sessions.ts";
import type { Agent } from "./agent.ts";
import type { Catalog } from "./catalog.ts";
import { withMembers } from "./members.ts";
import { override } from "./override.ts";
import { rosterMembers } from "./resolve-roster.ts";
import { availableIn, tailor, tailorRoster } from "./tailor.ts";

const MINUTE_MS = 60_000;

export interface Pinned {
  tenant_id: string;
  agent_id: string;
  agent_version: number;
  agent: AgentSnapshot;
  computed: Computed | null;
  network: string[] | null;
}

/** The config's agent as it is for this session, before any override. Undefined for a tenant's, or if this process lacks it. */
export function baseAgent(
  catalog: Catalog,
  session: Pick<Pinned, "tenant_id" | "agent_id" | "computed">,
): Agent | undefined {
  const { agent_id, tenant_id, computed } = session;
  const agent = catalog.agents.get(agent_id);
  const tailored = agent && tailor(catalog, agent, tenant_id, computed);
  if (!tailored?.roster) return tailored;
  return { ...tailored, roster: tailorRoster(catalog, tailored.roster, tenant_id, computed) };
}

/** Undefined if it is an agent of the config that this process lacks. Refuses one that the operator no longer allows. */
export function resolveAgent(catalog: Catalog, session: Pinned): Agent | undefined {
  const agent = resolveOwn(catalog, session);
  if (!agent?.roster) return agent;
  // A tenant's member has no network of its own, and so the session's.
  const ofTenant = (id: string, version: number, spec: AgentSpec): Agent =>
    tenantsAgent(catalog, { ...session, agent_id: id, agent_version: version }, spec);
  return withMembers(agent, rosterMembers(catalog, session, agent, agent.roster, ofTenant));
}

function resolveOwn(catalog: Catalog, session: Pinned): Agent | undefined {
  const { agent: snapshot, network } = session;
  if (!snapshot.overrides) return tenantsAgent(catalog, session, snapshot);
  const base = baseAgent(catalog, session);
  // An environment can only narrow what the operator gave an agent.
  return base && override(catalog, network ? { ...base, networkBound: network } : base, snapshot.overrides, base);
}

function tenantsAgent(
  catalog: Catalog,
  { agent_id, agent_version: version, network, computed }: Pinned,
  spec: AgentSpec,
): Agent {
  const own = {
    version,
    description: spec.description,
    model: spec.model.id,
    network: network ?? [],
    roster: spec.multiagent,
  };
  return override(
    catalog,
    { ...blankAgent(catalog, agent_id), ...own, tools: availableIn(computed, catalog.tools) },
    spec,
  );
}

/** What a tenant's agent has from the operator. */
export function blankAgent({ caps, tools, network: networkBound }: Catalog, id: string): Agent {
  return {
    id,
    version: 1,
    description: null,
    model: "",
    system: null,
    caps,
    network: [],
    networkBound,
    functions: {},
    tools,
    builtins: {},
    permissions: { allow: [], ask: [], deny: [] },
    subagents: {},
    web: [],
    mcp: [],
    skills: [],
    storedSkills: [],
    skillFolders: [],
    output: undefined,
    memory: undefined,
    lifecycle: "hybrid",
    sleepAfterMs: MINUTE_MS,
    handoff: undefined,
    frontEndTools: true,
  };
}
