// Fixes a roster's members: to versions when their coordinator is saved, and to definitions when a session is created.
import { whyNoMember } from "../config/member-checks.ts";
import type { Queries } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { AgentSpec, Roster, RosterEntry } from "../db/tables/records.ts";
import { type Catalog, checkAllowed } from "./catalog.ts";
import { noSuchVersion, tenantsAgent } from "./find.ts";
import { SKILL_LIMITS } from "./skill.ts";
import { pinSkills } from "./stored-skills.ts";

/** Of all members' definitions together, which a session keeps a copy of. */
const MAX_CHARS = 4_000_000;
const MAX_SKILL_BYTES = 4 * SKILL_LIMITS.bytes;

export interface WantedRoster extends Omit<Roster, "agents"> {
  agents: ({ id: string; version?: number | undefined } | "self")[];
}

const invalid = (message: string): Refusal => new Refusal("invalid", `multiagent: ${message}`);

/** `own` is the coordinator's id, if it has one yet. */
export async function pinRoster(
  queries: Queries,
  catalog: Catalog,
  tenant: string,
  wanted: WantedRoster,
  own?: string,
): Promise<Roster> {
  if (wanted.advisor) checkAllowed(catalog, { model: { id: wanted.advisor } });
  const ids = wanted.agents.map((entry) => (entry === "self" ? (own ?? "self") : entry.id));
  const twice = ids.find((id, index) => ids.indexOf(id) !== index);
  if (twice) throw invalid(`The roster names ${twice} twice. Take one out.`);
  const agents: Roster["agents"] = [];
  for (const entry of wanted.agents) {
    // That is how "self" is shown, and so how a client sends it back.
    if (entry === "self" || entry.id === own) agents.push("self");
    else if (catalog.agents.has(entry.id)) agents.push(configEntry(catalog, entry));
    else agents.push({ id: entry.id, version: (await tenantsMember(queries, tenant, entry)).version });
  }
  return { ...wanted, agents };
}

/** A tenant's roster with the definitions of the tenant's own members. Refuses one that has been archived since. */
export async function withDefinitions(queries: Queries, tenant: string, roster: Roster): Promise<Roster> {
  const agents: Roster["agents"] = [];
  let [chars, skillBytes] = [0, 0];
  for (const entry of roster.agents) {
    if (entry === "self" || entry.ofConfig) {
      agents.push(entry);
      continue;
    }
    const { spec } = await tenantsMember(queries, tenant, entry);
    const { skills, bytes } = await pinSkills(queries, tenant, spec.skills);
    agents.push({ ...entry, spec: { ...spec, skills } });
    chars += JSON.stringify(spec).length;
    skillBytes += bytes;
    if (chars > MAX_CHARS || skillBytes > MAX_SKILL_BYTES)
      throw new Refusal(
        "too_large",
        `A roster's members may have ${MAX_CHARS} characters of definitions and ${MAX_SKILL_BYTES / 2 ** 20} MiB of skills in all. Leave some out.`,
      );
  }
  return { ...roster, agents };
}

function configEntry(
  { agents }: Catalog,
  { id, version = 1 }: Exclude<WantedRoster["agents"][0], "self">,
): RosterEntry {
  if (version !== 1) throw invalid(noSuchVersion(id, version, 1).message);
  const { roster, subagents = {} } = agents.get(id) ?? {};
  if (roster || Object.keys(subagents).length > 0) throw invalid(whyNoMember(id));
  return { id, version, ofConfig: true };
}

async function tenantsMember(
  queries: Queries,
  tenant: string,
  { id, version }: { id: string; version?: number | undefined },
): Promise<{ spec: AgentSpec; version: number }> {
  const member = await tenantsAgent(queries, tenant, id, version).catch((error: unknown) => {
    throw error instanceof Refusal ? invalid(`The member ${id} cannot be used. ${error.message}`) : error;
  });
  if (member.spec.multiagent) throw invalid(whyNoMember(id));
  return member;
}
