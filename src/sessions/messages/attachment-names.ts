import type { Queries } from "../../db/database.ts";
import type { Message } from "../log/events.ts";

/** What its sender would call each file of a message, by its place in the content. */
export async function attachmentNames(
  queries: Queries,
  tenant: string,
  { content }: Message,
): Promise<Map<number, string>> {
  const names = new Map<number, string>();
  for (const [index, block] of content.entries()) {
    if (block.type === "text") continue;
    const id = block.source.type === "file" ? block.source.file_id : undefined;
    const file =
      id &&
      (await queries
        .selectFrom("files")
        .select("filename")
        .where((row) => row.and({ tenant_id: tenant, id }))
        .executeTakeFirst());
    const name = file ? file.filename : block.type === "document" && block.title;
    names.set(
      index,
      `the ${block.type} ${name ? `${JSON.stringify(name)} ` : ""}(${id ?? `block ${index + 1} of the message`})`,
    );
  }
  return names;
}
