// What has changed in a store's folder.
import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { inParallel } from "../../db/blobs/in-parallel.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Bytes } from "../../db/tables/files.ts";
import { ifGone, pinned, raw, toText } from "../pinned.ts";
import { costOf, type Found, keepReadable } from "../scan.ts";
import type { Edit } from "./apply-edits.ts";
import { MAX_CONTENT_BYTES, sha256, tooLarge } from "./rules.ts";

/** What is found is held in memory until it is stored. */
const MAX_EDITED_BYTES = 32 * 2 ** 20;

/** What each file held when it had a stamp. */
export type Known = Map<Bytes, { sha256: string; stamp: string | undefined }>;

export interface LocalEdit extends Edit {
  file: Bytes;
}

const invalid = (message: string): Refusal => new Refusal("invalid", message);
const TOO_MUCH = invalid(`One call can save ${MAX_EDITED_BYTES / 2 ** 20} MiB to a store. Write less at once.`);

/** Compares the `local` files under `root` with what was `known`. */
export async function findEdits(
  root: Bytes,
  local: ReadonlyMap<Bytes, Found>,
  known: Known,
): Promise<{ edits: LocalEdit[]; now: Known }> {
  const edits: LocalEdit[] = [];
  const now: Known = new Map();
  const edited = (file: Bytes, content: Edit["content"]): unknown =>
    edits.push({ file, path: `/${toText(file)}`, base: known.get(file)?.sha256, content });
  let room = MAX_EDITED_BYTES;

  await inParallel(local, async ([file, found]) => {
    if (found.kind === "folder") return;
    const before = known.get(file);
    if (found.stamp !== undefined && found.stamp === before?.stamp) return now.set(file, before);
    const content = await readText(root, file, found).catch(ifGone);
    // It is being replaced, which is no removal.
    if (content === undefined) return before && now.set(file, { ...before, stamp: undefined });
    if (content instanceof Refusal) return edited(file, content);
    const hash = sha256(content);
    now.set(file, { sha256: hash, stamp: found.stamp });
    if (hash === before?.sha256) return;
    room -= costOf(found);
    return edited(file, room >= 0 ? content : TOO_MUCH);
  });
  for (const file of known.keys()) if ((local.get(file)?.kind ?? "folder") === "folder") edited(file, undefined);
  return { edits: edits.sort((a, b) => (a.file < b.file ? -1 : 1)), now };
}

async function readText(root: Bytes, file: Bytes, { kind, size }: Found): Promise<string | Refusal> {
  if (kind === "link") return invalid("It is a link, and a store keeps only text files. Copy the text instead.");
  if (!isUtf8(raw(file))) return invalid("Its name is not UTF-8. Give it another.");
  if (size > MAX_CONTENT_BYTES) return tooLarge(size);
  const bytes = await pinned(`${root}/${file}`, async (name, stats) => {
    await keepReadable(name, stats);
    // It may have grown since it was measured. One byte over the limit is enough to have it refused.
    return buffer(createReadStream(raw(name), { end: MAX_CONTENT_BYTES }));
  });
  return isUtf8(bytes)
    ? bytes.toString()
    : invalid("It is not UTF-8 text, which is all that a store keeps. Convert it.");
}
