import { isUtf8 } from "node:buffer";
import { StringDecoder } from "node:string_decoder";
import { type Blobs, readChunks } from "../../db/blobs/blobs.ts";
import { toText } from "../../workspace/pinned.ts";
import { inTree, type TreeKey } from "../../workspace/trees.ts";
import { LongText } from "./json-stream.ts";
import { rowsOf } from "./rows.ts";

/** A stored folder's files, with their content, and its links. */
export function filesIn(blobs: Blobs, tree: TreeKey): AsyncGenerator<object> {
  const entries = blobs.queries
    .selectFrom("tree_entries")
    .selectAll()
    .where(inTree(tree))
    .where("kind", "<>", "folder");
  return rowsOf(blobs.queries, entries, "path", async ({ path, size, chunks, target }) => ({
    path: toText(path),
    ...(target === null ? { size, ...(await contentOf(blobs, tree.tenant, chunks)) } : { link_to: toText(target) }),
  }));
}

/** Text that fits one chunk stays readable. Anything else is base64. */
export async function contentOf(
  blobs: Blobs,
  tenant: string,
  chunks: readonly string[],
): Promise<{ encoding: "utf8" | "base64"; content: string | LongText }> {
  const content = readChunks(blobs, tenant, chunks);
  if (chunks.length > 1) return { encoding: "base64", content: new LongText(inBase64(content)) };
  const bytes = Buffer.from((await content.next()).value ?? []);
  const encoding = isUtf8(bytes) ? "utf8" : "base64";
  return { encoding, content: bytes.toString(encoding) };
}

async function* inBase64(content: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const encoder = new StringDecoder("base64");
  for await (const chunk of content) yield encoder.write(chunk);
  yield encoder.end();
}
