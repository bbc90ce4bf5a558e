import { buffer } from "node:stream/consumers";
import { type Blobs, readChunks } from "../db/blobs/blobs.ts";
import type { Queries } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { AgentSpec } from "../db/tables/records.ts";
import { getRecord, type Stored } from "../tenants/records.ts";
import { toText } from "../workspace/pinned.ts";
import { readTree } from "../workspace/trees.ts";
import { readSkill, SKILL_LIMITS, type Skill } from "./skill.ts";

export async function getSkillVersion(
  queries: Queries,
  tenant: string,
  { id, version }: AgentSpec["skills"][number],
): Promise<Stored<"skill_version">> {
  const skill = await getRecord(queries, tenant, "skill", id);
  return getRecord(queries, tenant, "skill_version", version === "latest" ? skill.body.latest : version, id);
}

/** Checks that the skills exist and can be told apart, and gives them with "latest" made definite. */
export async function pinSkills(
  queries: Queries,
  tenant: string,
  skills: AgentSpec["skills"],
): Promise<AgentSpec["skills"]> {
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
  return [...pinned.values()];
}

export async function loadSkill(blobs: Blobs, tenant: string, reference: AgentSpec["skills"][number]): Promise<Skill> {
  const { id, body } = await getSkillVersion(blobs.queries, tenant, reference).catch((error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
    throw new Refusal(
      "not_found",
      `The version of the skill ${reference.id} that this session began with was deleted. Create a new session.`,
    );
  });
  const files = new Map<string, Uint8Array>();
  for (const [path, { chunks }] of await readTree(blobs.queries, { tenant, id }))
    files.set(toText(path), await buffer(readChunks(blobs, tenant, chunks)));
  return readSkill(body.name, files);
}
