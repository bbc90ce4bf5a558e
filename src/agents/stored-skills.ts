import { buffer } from "node:stream/consumers";
import { sql } from "kysely";
import { type Blobs, readChunks } from "../db/blobs/blobs.ts";
import type { Queries } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { AgentSpec } from "../db/tables/records.ts";
import { getRecord, noSuchRecord, type Stored, selectRecords } from "../tenants/records.ts";
import { toText } from "../workspace/pinned.ts";
import { readTree } from "../workspace/trees.ts";
import { readSkill, SKILL_LIMITS, type Skill } from "./skill.ts";

/** In a transaction, the version cannot be deleted until that ends. */
export async function getSkillVersion(
  queries: Queries,
  tenant: string,
  { id, version }: AgentSpec["skills"][number],
): Promise<Stored<"skill_version">> {
  const skill = await getRecord(queries, tenant, "skill", id);
  const wanted = version === "latest" ? skill.body.latest : version;
  return selectRecords(queries, tenant, "skill_version", { parent: id })
    .where("id", "=", wanted)
    .$if(queries.isTransaction, (query) => query.forKeyShare())
    .executeTakeFirstOrThrow(() => noSuchRecord("skill_version", wanted));
}

/** Checks that the skills exist and can be told apart, and gives them with "latest" made definite, and their size. */
export async function pinSkills(
  queries: Queries,
  tenant: string,
  skills: AgentSpec["skills"],
): Promise<{ skills: AgentSpec["skills"]; bytes: number }> {
  const pinned = new Map<string, AgentSpec["skills"][number]>();
  let bytes = 0;
  for (const skill of skills) {
    const { id: version, body } = await getSkillVersion(queries, tenant, skill);
    if (pinned.has(body.name))
      throw new Refusal("invalid", `Two of these skills are named "${body.name}". Leave one out.`);
    bytes += body.bytes;
    if (bytes > SKILL_LIMITS.bytes)
      throw new Refusal(
        "too_large",
        `An agent's skills may have ${SKILL_LIMITS.bytes / 2 ** 20} MiB in all. Leave some out.`,
      );
    pinned.set(body.name, { id: skill.id, version });
  }
  return { skills: [...pinned.values()], bytes };
}

/** Loads a version that a session pins, even if it has been deleted. */
export async function loadSkill(blobs: Blobs, tenant: string, reference: AgentSpec["skills"][number]): Promise<Skill> {
  const id = reference.version;
  const { rows } = await sql<{ live: { name: string } | null; deleted: string | null }>`select
    (select body from records where tenant_id = ${tenant} and id = ${id}) as live,
    (select name from deleted_skill_versions where tenant_id = ${tenant} and id = ${id}) as deleted`.execute(
    blobs.queries,
  );
  const name = rows[0]?.live?.name ?? rows[0]?.deleted;
  // An earlier release did not keep it.
  if (!name)
    throw new Refusal(
      "not_found",
      `The version of the skill ${reference.id} that this session began with was deleted. Create a new session.`,
    );
  const files = new Map<string, Uint8Array>();
  for (const [path, { chunks }] of await readTree(blobs.queries, { tenant, id }))
    files.set(toText(path), await buffer(readChunks(blobs, tenant, chunks)));
  return readSkill(name, files);
}
