import type { BetaDeletedSkill, BetaSkill } from "@anthropic-ai/sdk/resources/beta/skills/skills";
import type { BetaDeletedSkillVersion, BetaSkillVersion } from "@anthropic-ai/sdk/resources/beta/skills/versions";
import { z } from "@hono/zod-openapi";
import { keepForSessions } from "../../agents/deleted-skills.ts";
import { getSkillVersion } from "../../agents/stored-skills.ts";
import type { Queries, Tx } from "../../db/database.ts";
import { notify } from "../../db/notices.ts";
import { Refusal } from "../../db/refusal.ts";
import type { RecordKind } from "../../db/tables/records.ts";
import { DELETIONS_TOPIC } from "../../sessions/topics.ts";
import {
  createRecord,
  getRecord,
  lockRecord,
  type Stored,
  selectRecords,
  updateRecord,
} from "../../tenants/records.ts";
import { totalSize } from "../../workspace/total-size.ts";
import { openTree, writeEntries } from "../../workspace/trees.ts";
import { Collection, timesOf } from "../collection.ts";
import type { Http } from "../context.ts";
import { get, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import { downloadSkill } from "../skills/download.ts";
import { type SkillUpload, skillBody } from "../skills/upload.ts";
import { longLimit } from "../wire/paging.ts";

const limit = longLimit.default(20);

async function addVersion(
  tx: Tx,
  skill: Stored<"skill">,
  { name, description, entries, writer }: SkillUpload,
): Promise<[Stored<"skill">, Stored<"skill_version">]> {
  const version = await createRecord(
    tx,
    skill.tenant_id,
    "skill_version",
    { body: { name, description, bytes: totalSize(entries.values()) } },
    skill.id,
  );
  const tree = await openTree(tx, { tenant: skill.tenant_id, id: version.id });
  await writeEntries(tx, tree, entries);
  await writer.release(tx);
  return [await updateRecord(tx, skill, { body: { ...skill.body, latest: version.id } }), version];
}

/** Each also has the fields that older clients read. */
function wireSkill(record: Stored<"skill">): BetaSkill & { display_title: string; latest_version: string } {
  const { created_at, updated_at } = timesOf(record);
  return {
    id: record.id,
    type: "skill",
    display_name: record.body.display_name,
    display_title: record.body.display_name,
    latest_version_id: record.body.latest,
    latest_version: record.body.latest,
    source: { type: "custom" },
    created_at,
    updated_at,
  };
}

function wireVersion({
  id,
  parent_id,
  body,
  created_at,
}: Stored<"skill_version">): BetaSkillVersion & { version: string; directory: string } {
  return {
    id,
    type: "skill_version",
    skill_id: parent_id as string,
    version: id,
    name: body.name,
    directory: body.name,
    description: body.description,
    created_at: created_at.toISOString(),
  };
}

function versionIn({
  queries,
  parent,
  http,
}: {
  queries: Queries;
  parent?: Stored<RecordKind> | undefined;
  http: Http;
}): Promise<Stored<"skill_version">> {
  const { id, tenant_id } = parent as Stored<"skill">;
  return getSkillVersion(queries, tenant_id, { id, version: http.req.param("skill_version_id") as string });
}

export function skillRoutes({ audit, blobs, log }: Services): Route[] {
  const skills = new Collection(audit, { kind: "skill", path: "/v1/skills", wire: wireSkill });
  const versions = new Collection(audit, {
    kind: "skill_version",
    parent: "skill",
    path: "/v1/skills/{skill_id}/versions",
    wire: wireVersion,
  });
  const versionsOf = (tx: Tx, skill: Stored<"skill">): Promise<Stored<"skill_version">[]> =>
    selectRecords(tx, skill.tenant_id, "skill_version", { parent: skill.id }).orderBy("position", "desc").execute();

  return [
    skills.create(skillBody(blobs), async ({ tx, principal, body }) => {
      const skill = await createRecord(tx, principal.tenant, "skill", {
        body: { display_name: body.displayName || body.name, latest: "" },
        tags: ["custom"],
      });
      return (await addVersion(tx, skill, body))[0];
    }),
    skills.list({ limit, source: z.string().optional() }, ({ source }) => ({ tags: [source || undefined] })),
    skills.retrieve(),
    skills.delete(async (skill, tx): Promise<BetaDeletedSkill> => {
      await keepForSessions(tx, await versionsOf(tx, skill));
      await notify(tx, DELETIONS_TOPIC, skill.tenant_id);
      return { id: skill.id, skill_id: skill.id, type: "skill_deleted" };
    }),
    versions.create(
      skillBody(blobs),
      async ({ tx, parent, body }) => (await addVersion(tx, parent as Stored<"skill">, body))[1],
    ),
    versions.list({ limit }),
    get({ ...versions.one, access: versions.all.access, summary: 'Get a skill version, or "latest"' }, async (input) =>
      wireVersion(await versionIn(input)),
    ),
    get(
      {
        ...versions.one,
        path: `${versions.one.path}/content`,
        access: versions.all.access,
        summary: "Download a skill version as a zip",
        response: z.string().openapi({ format: "binary" }),
        mediaType: "application/zip",
      },
      async (input) => downloadSkill(input.http, { blobs, log }, await versionIn(input)),
    ),
    versions.delete(async (deleted, tx): Promise<BetaDeletedSkillVersion> => {
      const { id, tenant_id: tenant, parent_id } = deleted;
      const skill = await lockRecord(tx, await getRecord(tx, tenant, "skill", parent_id as string));
      const latest = (await versionsOf(tx, skill)).find((version) => version.id !== id);
      if (!latest) throw new Refusal("invalid", "This is the skill's only version. Delete the skill instead.");
      await updateRecord(tx, skill, { body: { ...skill.body, latest: latest.id } });
      await keepForSessions(tx, [deleted]);
      await notify(tx, DELETIONS_TOPIC, tenant);
      return { id, skill_version_id: id, type: "skill_version_deleted" };
    }),
  ];
}
