import { randomBytes } from "node:crypto";
import type { Bytes, Entry } from "../db/tables/files.ts";
import { MAX_PATH_BYTES } from "./scan.ts";
import { sameContent } from "./trees.ts";

/** Leaves room for the mark within a file system's 255 bytes. */
const NAME_BYTES = 200;

/**
 * Fits one writer's changes onto a tree that others have changed since `base`, losing nobody's content. Where both wrote
 * one path, the other's is kept beside it, and a removal never wins over a write.
 */
export function merge(
  ours: ReadonlyMap<Bytes, Entry | undefined>,
  base: (path: Bytes) => Entry | undefined,
  stored: ReadonlyMap<Bytes, Entry>,
): Map<Bytes, Entry | undefined> {
  const merged = new Map<Bytes, Entry | undefined>();
  for (const [path, mine] of ours) {
    const theirs = stored.get(path);
    if (!theirs || sameContent(theirs, base(path)) || sameContent(theirs, mine)) merged.set(path, mine);
    else if (mine && theirs.kind === "folder") merged.set(beside(path), mine);
    else if (mine) merged.set(path, mine).set(beside(path), theirs);
  }
  return merged;
}

/** A name for a second version of a file: next to it or, if that path would be too long, at the top. */
function beside(path: Bytes, mark: string = randomBytes(4).toString("hex")): Bytes {
  const name = path.lastIndexOf("/") + 1;
  const renamed = `${path.slice(name, name + NAME_BYTES)}.conflict-${mark}`;
  return name + renamed.length <= MAX_PATH_BYTES ? path.slice(0, name) + renamed : renamed;
}

/** One writer can remove or replace a folder while another adds to it. The folder then stays. */
export function withParents(entries: ReadonlyMap<Bytes, Entry>): Map<Bytes, Entry> {
  const whole = new Map(entries);
  for (const path of entries.keys()) {
    for (let end = path.lastIndexOf("/"); end > 0; end = path.lastIndexOf("/", end - 1)) {
      const parent = path.slice(0, end);
      const occupant = whole.get(parent);
      if (occupant?.kind === "folder") break;
      if (occupant) whole.set(beside(parent, "file"), occupant);
      whole.set(parent, FOLDER);
    }
  }
  return whole;
}

export const FOLDER: Entry = { kind: "folder", mode: 0o755, size: 0, mtime: 0, chunks: [], target: null };
