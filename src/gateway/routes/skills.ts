import { buffer } from "node:stream/consumers";
import type { BetaDeletedSkill, BetaSkill } from "@anthropic-ai/sdk/resources/beta/skills/skills";
import type { BetaDeletedSkillVersion, BetaSkillVersion } from "@anthropic-ai/sdk/resources/beta/skills/versions";
import { z } from "@hono/zod-openapi";
import { isSkillFile, readSkill, SKILL_LIMITS } from "../../agents/skill.ts";
import { getSkillVersion } from "../../agents/stored-skills.ts";
import { type Blobs, hashOf } from "../../db/blobs/blobs.ts";
import { BlobWriter } from "../../db/blobs/writer.ts";
import type { Tx } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Entry } from "../../db/tables/files.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import {
  createRecord,
  getRecord,
  lockRecord,
  type Stored,
  selectRecords,
  updateRecord,
} from "../../tenants/records.ts";
import { fileEntry } from "../../workspace/files.ts";
import { toBytes } from "../../workspace/pinned.ts";
import { collide, relativePath } from "../../workspace/relative-path.ts";
import { deleteTree, openTree, writeEntries } from "../../workspace/trees.ts";
import { Collection, timesOf } from "../collection.ts";
import type { BodyReader } from "../json-body.ts";
import { formDoc, readForm } from "../multipart.ts";
import { get, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import { text } from "../wire/fields.ts";

const fields = z.strictObject({ display_name: text(255).optional() });

interface SkillUpload {
  name: string;
  description: string;
  displayName: string | undefined;
  entries: Map<string, Entry>;
  writer: BlobWriter;
}

function skillBody(blobs: Blobs): BodyReader<SkillUpload> {
  return {
    doc: formDoc(fields.extend({ "files[]": z.array(z.string().openapi({ format: "binary" })) })),
    formBytes: SKILL_LIMITS.bytes,
    async read(http) {
      const form = await readForm(http, {
        name: "files",
        limits: SKILL_LIMITS,
        fields,
        take: async ({ filename, content }) => [relativePath(filename), await buffer(content)] as const,
      });
      const paths = form.files.map(([path]) => path);
      if (paths.length === 1 && /\.zip$/i.test(paths.join()))
        throw new Refusal("invalid", "A zip is not supported. Send the skill's files one by one.");
      const folder = paths.some(isSkillFile) ? "" : (paths[0] ?? "").replace(/[^/]*$|(?<=\/).*/s, "");
      const stray = paths.find(
        (path, index) =>
          !path.startsWith(folder) ||
          paths.slice(index + 1).some((other) => collide(path.toLowerCase(), other.toLowerCase())),
      );
      if (stray)
        throw new Refusal(
          "invalid",
          `${JSON.stringify(stray)} is given twice, or lies outside the skill's folder. Send one folder's files.`,
        );

      const files = new Map(form.files.map(([path, data]) => [path.slice(folder.length), data]));
      const { name, description } = readSkill(folder.slice(0, -1), files);
      const writer = new BlobWriter(blobs, (http.var.caller as Principal).tenant);
      const entries = new Map<string, Entry>();
      for (const [path, data] of files) entries.set(toBytes(path), fileEntry(await writer.add([data])));
      await writer.flush();
      const digest = hashOf(
        Buffer.from(JSON.stringify([form.fields, [...entries].map(([path, { chunks }]) => [path, chunks])])),
      );
      return { body: { name, description, displayName: form.fields.display_name, entries, writer }, digest };
    },
  };
}

async function addVersion(
  tx: Tx,
  skill: Stored<"skill">,
  { name, description, entries, writer }: SkillUpload,
): Promise<[Stored<"skill">, Stored<"skill_version">]> {
  const version = await createRecord(
    tx,
    skill.tenant_id,
    "skill_version",
    { body: { name, description, bytes: [...entries.values()].reduce((sum, { size }) => sum + size, 0) } },
    skill.id,
  );
  const tree = { tenant: skill.tenant_id, id: version.id };
  await openTree(tx, tree);
  await writeEntries(tx, tree, entries);
  await writer.release(tx);
  return [await updateRecord(tx, skill, { body: { ...skill.body, latest: version.id } }), version];
}

function wireSkill(record: Stored<"skill">): BetaSkill {
  const { created_at, updated_at } = timesOf(record);
  return {
    id: record.id,
    type: "skill",
    display_name: record.body.display_name,
    latest_version_id: record.body.latest,
    source: { type: "custom" },
    created_at,
    updated_at,
  };
}

function wireVersion({ id, parent_id, body, created_at }: Stored<"skill_version">): BetaSkillVersion {
  return {
    id,
    type: "skill_version",
    skill_id: parent_id as string,
    name: body.name,
    description: body.description,
    created_at: created_at.toISOString(),
  };
}

export function skillRoutes({ audit, blobs }: Services): Route[] {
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
    skills.list({ source: z.string().optional() }, ({ source }) => ({ tags: [source || undefined] })),
    skills.retrieve(),
    skills.delete(async (skill, tx): Promise<BetaDeletedSkill> => {
      for (const { id } of await versionsOf(tx, skill)) await deleteTree(tx, { tenant: skill.tenant_id, id });
      return { id: skill.id, skill_id: skill.id, type: "skill_deleted" };
    }),
    versions.create(
      skillBody(blobs),
      async ({ tx, parent, body }) => (await addVersion(tx, parent as Stored<"skill">, body))[1],
    ),
    versions.list(),
    get(
      { ...versions.one, access: versions.all.access, summary: 'Get a skill version, or "latest"' },
      async ({ queries, principal, parent, http }) =>
        wireVersion(
          await getSkillVersion(queries, principal.tenant, {
            id: parent?.id as string,
            version: http.req.param("skill_version_id") as string,
          }),
        ),
    ),
    versions.delete(async ({ id, tenant_id: tenant, parent_id }, tx): Promise<BetaDeletedSkillVersion> => {
      const skill = await lockRecord(tx, await getRecord(tx, tenant, "skill", parent_id as string));
      const latest = (await versionsOf(tx, skill)).find((version) => version.id !== id);
      if (!latest) throw new Refusal("invalid", "This is the skill's only version. Delete the skill instead.");
      await updateRecord(tx, skill, { body: { ...skill.body, latest: latest.id } });
      await deleteTree(tx, { tenant, id });
      return { id, skill_version_id: id, type: "skill_version_deleted" };
    }),
  ];
}
