import { buffer } from "node:stream/consumers";
import { z } from "@hono/zod-openapi";
import { isSkillFile, readSkill, SKILL_LIMITS } from "../../agents/skill.ts";
import { type Blobs, hashOf } from "../../db/blobs/blobs.ts";
import { BlobWriter } from "../../db/blobs/writer.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Entry } from "../../db/tables/files.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { fileEntry } from "../../workspace/files.ts";
import { toBytes } from "../../workspace/pinned.ts";
import { collide, relativePath } from "../../workspace/relative-path.ts";
import { dropUnused } from "../drop-unused.ts";
import type { BodyReader } from "../json-body.ts";
import { roomIn } from "../memory/holds.ts";
import { formDoc, readForm } from "../multipart.ts";
import { text } from "../wire/fields.ts";
import { type NamedFile, openZip } from "./zip.ts";

/** Older clients call it a title. */
const fields = z.strictObject({ display_name: text(255).optional(), display_title: text(255).optional() });

export interface SkillUpload {
  name: string;
  description: string;
  displayName: string | undefined;
  entries: Map<string, Entry>;
  writer: BlobWriter;
}

/** A skill's files, one by one or as one zip. */
export function skillBody(blobs: Blobs): BodyReader<SkillUpload> {
  return {
    doc: formDoc(fields.extend({ "files[]": z.array(z.string().openapi({ format: "binary" })) })),
    formBytes: SKILL_LIMITS.bytes,
    cleanUp: (http, { writer }) => dropUnused(blobs, http, writer),
    async read(http) {
      const { files, fields: given } = await readForm(http, {
        name: "files",
        limits: SKILL_LIMITS,
        fields,
        take: async ({ filename, content }): Promise<NamedFile> => [relativePath(filename), await buffer(content)],
      });
      const writer = new BlobWriter(blobs, (http.var.caller as Principal).tenant);
      const store = async (all: readonly NamedFile[]): Promise<{ body: SkillUpload; digest: string }> => {
        const { folder, inside } = oneFolder(all);
        const { name, description } = readSkill(folder, inside);
        const entries = new Map<string, Entry>();
        for (const [path, data] of inside) entries.set(toBytes(path), fileEntry(await writer.add([data])));
        await writer.flush();
        return {
          body: { name, description, displayName: given.display_name || given.display_title, entries, writer },
          digest: hashOf(
            Buffer.from(JSON.stringify([given, [...entries].map(([path, { chunks }]) => [path, chunks])])),
          ),
        };
      };

      const [[first, data]] = files;
      if (files.length > 1 || !/\.(zip|skill)$/i.test(first)) return store(files);
      const zip = await openZip(data);
      const hold = await roomIn(http, "changes", zip.bytes);
      return zip.unpack().then(store).finally(hold.close);
    },
  };
}

/** The files by their paths from the skill's own folder, which they may or may not name. */
function oneFolder(files: readonly NamedFile[]): { folder: string; inside: Map<string, Buffer> } {
  const paths = files.map(([path]) => path);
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
  return {
    folder: folder.slice(0, -1),
    inside: new Map(files.map(([path, data]) => [path.slice(folder.length), data])),
  };
}
