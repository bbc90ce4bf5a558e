import { buffer } from "node:stream/consumers";
import { type Blobs, readChunks } from "../../db/blobs/blobs.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { decodeText, isText } from "../../workspace/charset.ts";
import { entryOf, visibleFiles } from "../../workspace/files.ts";
import type { ClientEvent } from "../log/events.ts";
import { MAX_MESSAGE_BYTES } from "./attachments.ts";

/**
 * Refuses messages that show the model a text file which does not decode. A file never changes, so this needs no lock.
 * Files that are missing or too large are left for `keepAttachments` to refuse.
 */
export async function checkTexts(blobs: Blobs, sender: Principal, events: readonly ClientEvent[]): Promise<void> {
  const checked = new Set<string>();
  for (const event of events) {
    if (event.type !== "user.message") continue;
    const ids = event.content.flatMap((block) =>
      block.type === "document" && block.source.type === "file" ? [block.source.file_id] : [],
    );
    if (ids.length === 0) continue;
    const files = await visibleFiles(blobs.queries, sender).where("id", "in", ids).execute();
    if (files.reduce((total, { size }) => total + size, 0) > MAX_MESSAGE_BYTES) return;
    for (const file of files) {
      if (!isText(file.mime_type) || checked.has(file.id)) continue;
      const { chunks } = await entryOf(blobs.queries, file);
      const bytes = await buffer(readChunks(blobs, file.tenant_id, chunks));
      decodeText(bytes, file.mime_type, `${JSON.stringify(file.filename)} (${file.id})`);
      checked.add(file.id);
    }
  }
}
