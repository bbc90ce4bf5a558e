import { Readable } from "node:stream";
import { create as contentDisposition } from "content-disposition";
import type { Logger } from "pino";
import yazl from "yazl";
import { type Blobs, readChunks } from "../../db/blobs/blobs.ts";
import type { Stored } from "../../tenants/records.ts";
import { toText } from "../../workspace/pinned.ts";
import { readTree } from "../../workspace/trees.ts";
import type { Http } from "../context.ts";
import { longBytes } from "../memory/long-body.ts";

/** A version's files as they were sent, in a folder with the skill's name. */
export async function downloadSkill(
  http: Http,
  { blobs, log }: { blobs: Blobs; log: Logger },
  { id, tenant_id: tenant, body: { name }, created_at }: Stored<"skill_version">,
): Promise<Response> {
  const files = await readTree(blobs.queries, { tenant, id });
  async function* zipped(): AsyncGenerator<Buffer> {
    const zip = new yazl.ZipFile();
    const output = zip.outputStream as Readable;
    for (const [path, { chunks }] of files) {
      const content = Readable.from(readChunks(blobs, tenant, chunks), { objectMode: false });
      content.on("error", (error) => output.destroy(error));
      zip.addReadStream(content, `${name}/${toText(path)}`, { mtime: created_at });
    }
    zip.end();
    yield* output;
  }
  return http.body(longBytes(http, log, zipped()), 200, {
    "content-type": "application/zip",
    "content-disposition": contentDisposition(`${name}.zip`),
  });
}
