import type { Queries } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { RecordBodies } from "../db/tables/records.ts";
import { getRecord, refuseIfArchived, type Stored, selectRecords } from "../tenants/records.ts";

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

export function noSuchVersion(id: string, version: number, latest: number): Refusal {
  return new Refusal(
    "not_found",
    `The agent ${JSON.stringify(id)} has no version ${version}. Use ${latest}, or leave it out.`,
  );
}
