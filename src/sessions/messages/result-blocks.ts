// What the model gets of the results that clients send. Unlike a message's, their files are read at once: the ledger keeps a result whole.
import { buffer } from "node:stream/consumers";
import { type Blobs, readChunks } from "../../db/blobs/blobs.ts";
import type { ResultBlock } from "../../db/tables/calls.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { decodeText, isText } from "../../workspace/charset.ts";
import { entryOf, getFile } from "../../workspace/files.ts";
import type { ClientEvent, ClientResult } from "../log/events.ts";
import { checkShown } from "./attachments.ts";

export type ResultBlocks = ReadonlyMap<ClientResult, ResultBlock[]>;

/** Call it outside any transaction. */
export async function readResults(
  blobs: Blobs,
  sender: Principal,
  events: readonly ClientEvent[],
): Promise<ResultBlocks> {
  let total = 0;
  const read = async (block: ClientResult["content"][number]): Promise<ResultBlock> => {
    if (block.type === "text") return block;
    if (block.type === "search_result")
      return asText({ title: block.title, source: block.source }, block.content.map(({ text }) => text).join("\n\n"));
    const { source } = block;
    const about = block.type === "document" ? { title: block.title, context: block.context } : {};
    if (source.type === "text") return asText(about, source.data);
    if (source.type === "base64") return { ...block, source };

    const file = await getFile(blobs.queries, sender, source.file_id);
    total += file.size;
    checkShown(block.type, file, total);
    const bytes = await buffer(readChunks(blobs, file.tenant_id, (await entryOf(blobs.queries, file)).chunks));
    return isText(file.mime_type)
      ? asText(about, decodeText(bytes, file.mime_type, `${JSON.stringify(file.filename)} (${file.id})`))
      : { ...block, source: { type: "base64", media_type: file.mime_type, data: bytes.toString("base64") } };
  };

  const results = new Map<ClientResult, ResultBlock[]>();
  for (const event of events) {
    if (event.type !== "user.custom_tool_result") continue;
    const blocks: ResultBlock[] = [];
    for (const block of event.content) blocks.push(await read(block));
    results.set(event, event.is_error ? blocks.map(textOnly) : blocks);
  }
  return results;
}

/** The CLI passes on only the text of an error. A result must be the same if recovery writes it instead. */
function textOnly(block: ResultBlock): ResultBlock {
  return block.type === "text"
    ? block
    : { type: "text", text: `[An error has only text, so its ${block.type} is left out.]` };
}

/** As text it is held to the limit on a result, and reaches the model in a notice too. */
function asText(about: Record<string, string | null | undefined>, body: string): ResultBlock {
  const lines = Object.entries(about).flatMap(([name, value]) => (value ? [`${name}: ${value}\n`] : []));
  return { type: "text", text: lines.length > 0 ? `${lines.join("")}\n${body}` : body };
}
