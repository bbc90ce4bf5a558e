import type { Queries } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { SessionPlan } from "../db/tables/records.ts";
import type { Computed } from "../db/tables/sessions.ts";
import { type Catalog, checkAllowed, checkOffered, checkServers, entriesOf, settled } from "./catalog.ts";
import { describeAgent, describeOverridden } from "./describe.ts";
import { noSuchVersion, tenantsAgent } from "./find.ts";
import { type PinnedEnvironment, pinEnvironment } from "./pin-environment.ts";
import { withDefinitions } from "./pin-roster.ts";
import { baseAgent, type Pinned } from "./resolve.ts";
import { pinSkills } from "./stored-skills.ts";
import { tailorRoster } from "./tailor.ts";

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
  const { skills } = await pinSkills(queries, tenant, given.skills ?? source.spec.skills);
  const overrides = settled(catalog, { ...given, ...(given.skills && { skills }) }, base);
  const spec = { ...source.spec, ...overrides, skills };
  checkServers(spec, base);
  if (!base && spec.multiagent)
    spec.multiagent = tailorRoster(catalog, await withDefinitions(queries, tenant, spec.multiagent), tenant, computed);
  const servers = [spec, ...entriesOf(spec.multiagent).map((entry) => entry.spec)].flatMap((each) => each?.mcp ?? []);
  const pinned = {
    tenant_id: tenant,
    computed,
    agent_id: id,
    agent_version: source.version,
    agent: base ? describeOverridden(base, overrides) : { ...spec, overrides: null },
  };
  return { ...pinned, ...(await pinEnvironment(queries, catalog, tenant, plan.environment_id, servers)) };
}
