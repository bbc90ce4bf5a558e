// Files that a message shows to the model. The session keeps a copy, so deleting the file loses no message.
import { buffer } from "node:stream/consumers";
import { type Blobs, readChunks } from "../../db/blobs/blobs.ts";
import type { Tx } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { decodeText, isText, mediaTypeOf } from "../../workspace/charset.ts";
import { bytesOfCopy, keepFile, type StoredFile } from "../../workspace/files.ts";
import { claimStorage } from "../../workspace/quota.ts";
import { openTree, readTree, sessionTree, writeEntries } from "../../workspace/trees.ts";
import { IMAGE_TYPES, type Message } from "../log/events.ts";
import type { Session } from "../session.ts";

/** In base64, these come to the provider's limit for an image, and to most of its limit for a request. */
const MAX_IMAGE_BYTES = 3.75 * 2 ** 20;
export const MAX_MESSAGE_BYTES = 20 * 2 ** 20;

/** Checks the files that a message names, and copies each to its locked session under the path "id/type". */
export async function keepAttachments(
  tx: Tx,
  session: Session,
  sender: Principal,
  { content }: Message,
): Promise<void> {
  let total = 0;
  for (const block of content) {
    if (block.type === "text" || block.source.type !== "file") continue;
    const { file, entry } = await keepFile(tx, sender, block.source.file_id);
    total += file.size;
    checkShown(block.type, file, total);
    const tree = await openTree(tx, sessionTree(session, "attachments"));
    await claimStorage(tx, tree, bytesOfCopy(file));
    await writeEntries(tx, tree, new Map([[`${file.id}/${file.mime_type}`, entry]]));
  }
}

/** Refuses a file that the model cannot be shown. `total` is its size with that of those before it. */
export function checkShown(
  as: "image" | "document",
  { id, filename, mime_type, size }: StoredFile,
  total: number,
): void {
  const type = mediaTypeOf(mime_type);
  const image = as === "image";
  if (image ? !IMAGE_TYPES.some((known) => known === type) : type !== "application/pdf" && !isText(type)) {
    throw new Refusal(
      "invalid",
      `The file ${id} is ${type}, and ${image ? "an image must be JPEG, PNG, GIF or WebP" : "a document must be PDF or text"}. Attach it as a resource instead.`,
    );
  }
  if (size === 0) throw new Refusal("invalid", `The file ${id} is empty. Upload it again.`);
  if (total > MAX_MESSAGE_BYTES || (image && size > MAX_IMAGE_BYTES)) {
    throw new Refusal(
      "too_large",
      `The file ${JSON.stringify(filename)} (${id}) is too much. An image may have 3.75 MiB, and a message's files 20 MiB in all. Attach larger ones as resources.`,
    );
  }
}

/** A message's content with each file in place, as the model takes it. Call it outside any transaction. */
export async function inlineAttachments(blobs: Blobs, session: Session, { content }: Message): Promise<object[]> {
  const blocks: object[] = [];
  for (const block of content) {
    if (block.type === "text" || block.source.type !== "file") {
      blocks.push(block);
      continue;
    }
    const prefix = `${block.source.file_id}/`;
    const [path, entry] = [...(await readTree(blobs.queries, sessionTree(session, "attachments")))].find(([name]) =>
      name.startsWith(prefix),
    ) ?? [""];
    const bytes = await buffer(readChunks(blobs, session.tenant_id, entry?.chunks ?? []));
    const media_type = path.slice(prefix.length);
    blocks.push(
      isText(media_type)
        ? textDocument(block, bytes, media_type, block.source.file_id)
        : { ...block, source: { type: "base64", media_type, data: bytes.toString("base64") } },
    );
  }
  return blocks;
}

/** A message's content for when its files cannot be had. */
export function withoutAttachments({ content }: Message): object[] {
  return content.map((block) =>
    block.type === "text" || block.source.type !== "file"
      ? block
      : { type: "text", text: `[The attachment ${block.source.file_id} is left out here, as it could not be read.]` },
  );
}

/** A message may have been stored before its files were checked. Throwing would fail its turn on every retry. */
function textDocument(block: object, bytes: Uint8Array, storedType: string, id: string): object {
  try {
    return { ...block, source: { type: "text", media_type: "text/plain", data: decodeText(bytes, storedType, id) } };
  } catch (error) {
    return { type: "text", text: `[An attachment is left out here. Tell the user why: ${(error as Error).message}]` };
  }
}
