import type { Queries } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { RecordBodies, SessionPlan } from "../db/tables/records.ts";
import type { Computed } from "../db/tables/sessions.ts";
import { getRecord, refuseIfArchived, type Stored, selectRecords } from "../tenants/records.ts";
import { type Catalog, checkAllowed, checkOffered, checkServers, settled } from "./catalog.ts";
import { describeAgent, describeOverridden } from "./describe.ts";
import { type PinnedEnvironment, pinEnvironment } from "./pin-environment.ts";
import { baseAgent, type Pinned } from "./resolve.ts";
import { pinSkills } from "./stored-skills.ts";

export async function getAgentVersion(
  queries: Queries,
  agent: Stored<"agent">,
  version: number | undefined,
): Promise<RecordBodies["agent"]> {
  if (version === undefined || version === agent.body.version) return agent.body;
  const found = await selectRecords(queries, agent.tenant_id, "agent_version", {
    parent: agent.id,
    tags: [String(version)],
  }).executeTakeFirst();
  if (!found) throw noSuchVersion(agent.id, version, agent.body.version);
  return found.body;
}

/** For a new session of an agent that is not in the config. */
export async function tenantsAgent(
  queries: Queries,
  tenant: string,
  id: string,
  version: number | undefined,
): Promise<RecordBodies["agent"]> {
  if (!id.startsWith("agent_")) throw noSuchAgent(id);
  return getAgentVersion(queries, refuseIfArchived(await getRecord(queries, tenant, "agent", id)), version);
}

export function noSuchAgent(id: string): Refusal {
  return new Refusal(
    "not_found",
    `There is no agent ${JSON.stringify(id.slice(0, 100))}. Use a key of "agents" in the server's config, or the id of one that you created.`,
  );
}

function noSuchVersion(id: string, version: number, latest: number): Refusal {
  return new Refusal(
    "not_found",
    `The agent ${JSON.stringify(id)} has no version ${version}. Use ${latest}, or leave it out.`,
  );
}

/** Fixes what a new session will run: the agent's version, its overrides, its skills' versions and its environment. */
export async function pinAgent(
  queries: Queries,
  catalog: Catalog,
  tenant: string,
  plan: Pick<SessionPlan, "agent" | "environment_id">,
  answers: Computed,
): Promise<Pinned & PinnedEnvironment> {
  const { id, version, overrides: given = {} } = plan.agent;
  const computed = Object.keys(answers).length > 0 ? answers : null;
  const base = baseAgent(catalog, { tenant_id: tenant, agent_id: id, computed });
  if (base && version !== undefined && version !== base.version) throw noSuchVersion(id, version, base.version);
  const source = base
    ? { spec: describeAgent(base), version: base.version }
    : await tenantsAgent(queries, tenant, id, version);

  checkAllowed(catalog, given, base);
  if (!base) checkOffered(catalog, given);
  const taken = given.mcp?.find(({ name }) => base?.mcp.some((own) => own.name === name));
  if (taken)
    throw new Refusal(
      "invalid",
      `This agent already has an MCP server named "${taken.name}", which cannot be replaced. Use another name.`,
    );
  const skills = await pinSkills(queries, tenant, given.skills ?? source.spec.skills);
  const overrides = settled(catalog, { ...given, ...(given.skills && { skills }) }, base);
  const spec = { ...source.spec, ...overrides, skills };
  checkServers(spec, base);
  const pinned = {
    tenant_id: tenant,
    computed,
    agent_id: id,
    agent_version: source.version,
    agent: base ? describeOverridden(base, overrides) : { ...spec, overrides: null },
  };
  return { ...pinned, ...(await pinEnvironment(queries, catalog, tenant, plan.environment_id, spec.mcp)) };
}
