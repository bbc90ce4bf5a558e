// A file in a front end's message becomes an upload of its user's, and the message names it.
import { MIMEType } from "node:util";
import { extension } from "mime-types";
import type { BlobWriter } from "../../db/blobs/writer.ts";
import type { Tx } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { MessageBlock, TextBlock } from "../../sessions/log/events.ts";
import { decodeText, isText } from "../../workspace/charset.ts";
import { createFile, getFile, type StoredFile, type Upload } from "../../workspace/files.ts";
import { relativePath } from "../../workspace/relative-path.ts";
import { quote } from "../validate.ts";
import type { Attachment } from "./ask.ts";

const UPLOADED = /(?:^|\/v1\/files\/)(file_[0-9a-f]{32})(?:\/content)?$/;

export type Staged = TextBlock | { type: "uploaded"; id: string } | { type: "new"; upload: Upload; bytes: Uint8Array };

/** Stores the files' content, which no transaction may wait for. */
export async function stage(writer: BlobWriter, content: readonly (TextBlock | Attachment)[]): Promise<Staged[]> {
  const staged: Staged[] = [];
  for (const part of content) staged.push(part.type === "text" ? part : await stageFile(writer, part));
  await writer.flush();
  return staged;
}

async function stageFile(writer: BlobWriter, { url, mediaType, filename }: Attachment): Promise<Staged> {
  const name = quote(filename ?? url);
  if (!/^data:/i.test(url)) {
    const id = UPLOADED.exec(url)?.[1];
    if (id) return { type: "uploaded", id };
    throw new Refusal(
      "invalid",
      `The file ${name} is at a URL, and none is fetched. Send it as a data URL, or upload it to /v1/files.`,
    );
  }
  const { type, bytes } = await readDataUrl(url, mediaType).catch(() => {
    throw new Refusal("invalid", `The file ${name} has no valid data URL or media type. Attach it again.`);
  });
  const base = filename?.replace(/^.*[/\\]/s, "") || `attachment.${extension(type.essence) || "bin"}`;
  const described = {
    filename: relativePath(base),
    mimeType: type.essence,
    charset: type.params.get("charset") ?? undefined,
  };
  return { type: "new", bytes, upload: { ...described, ...(await writer.add([bytes])) } };
}

async function readDataUrl(url: string, mediaType: string | undefined): Promise<{ type: MIMEType; bytes: Uint8Array }> {
  const decoded = await fetch(url);
  // With no type of its own, a data URL counts as ASCII text.
  const declared = /^data:[;,]/i.test(url)
    ? mediaType || "application/octet-stream"
    : decoded.headers.get("content-type");
  return { type: new MIMEType(declared as string), bytes: new Uint8Array(await decoded.arrayBuffer()) };
}

/** For the transaction that stores the message. */
export async function keep(
  tx: Tx,
  writer: BlobWriter,
  sender: Principal,
  staged: readonly Staged[],
): Promise<MessageBlock[]> {
  const content: MessageBlock[] = [];
  for (const part of staged) {
    if (part.type === "text") content.push(part);
    else if (part.type === "uploaded") content.push(blockOf(await getFile(tx, sender, part.id)));
    else {
      const file = await createFile(tx, sender, part.upload, null);
      if (isText(file.mime_type)) decodeText(part.bytes, file.mime_type, quote(file.filename));
      content.push(blockOf(file));
    }
  }
  await writer.release(tx);
  return content;
}

function blockOf({ id: file_id, mime_type, filename: title }: StoredFile): MessageBlock {
  const source = { type: "file", file_id } as const;
  return mime_type.startsWith("image/") ? { type: "image", source } : { type: "document", source, title };
}
