import { chmod, mkdir, open, rmdir, symlink, unlink } from "node:fs/promises";
import { posix } from "node:path";
import { inParallel } from "../db/blobs/in-parallel.ts";
import type { Bytes, Entry } from "../db/tables/files.ts";
import { pinned, raw } from "./pinned.ts";
import type { Found } from "./scan.ts";

export interface Supplier {
  content(entry: Entry): AsyncIterable<Uint8Array>;
  /** Makes something that the host created the agent's own. */
  handOver(path: Buffer): Promise<void>;
}

/**
 * Makes the folder `root`, which now holds `local`, hold just `wanted`. Files that are `current` are left alone. Gives
 * whether it changed anything.
 */
export async function layOut(
  root: Bytes,
  local: ReadonlyMap<Bytes, Found>,
  wanted: ReadonlyMap<Bytes, Entry>,
  current: (path: Bytes) => boolean,
  { content, handOver }: Supplier,
): Promise<boolean> {
  const stays = (path: Bytes): boolean => {
    const [found, entry] = [local.get(path), wanted.get(path)];
    return found?.kind === entry?.kind && found?.target === entry?.target && (found?.kind !== "file" || current(path));
  };
  const stale = [...local.keys()]
    .filter((path) => !stays(path))
    .sort()
    .reverse();
  const missing = [...wanted].filter(([path]) => !stays(path)).sort(([a], [b]) => (a < b ? -1 : 1));
  const at = (path: Bytes, act: (name: Buffer) => Promise<unknown>): Promise<unknown> =>
    pinned(posix.dirname(`${root}/${path}`), (folder) => act(raw(`${folder}/${posix.basename(path)}`)));
  const setMode = (path: Bytes, mode: number): Promise<void> =>
    pinned(`${root}/${path}`, (name) => chmod(raw(name), mode));

  const locked = new Set(
    stale.length + missing.length > 0
      ? [...local].filter(([, { kind, mode }]) => kind === "folder" && !(mode & 0o200)).map(([path]) => path)
      : [],
  );
  for (const path of locked) await setMode(path, 0o700);
  for (const path of stale) await at(path, local.get(path)?.kind === "folder" ? rmdir : unlink);

  const create = ([path, entry]: [Bytes, Entry]): Promise<unknown> =>
    at(path, async (name) => {
      if (entry.kind === "folder") await mkdir(name);
      else if (entry.target !== null) await symlink(raw(entry.target), name);
      else await write(name, entry, content(entry));
      await handOver(name);
    });
  for (const item of missing.filter(([, { kind }]) => kind === "folder")) await create(item);
  await inParallel(
    missing.filter(([, { kind }]) => kind !== "folder"),
    create,
  );

  const folders = [...wanted].filter(
    ([path, { kind, mode }]) =>
      kind === "folder" && (locked.has(path) || !stays(path) || local.get(path)?.mode !== mode),
  );
  await inParallel(folders, ([path, { mode }]) => setMode(path, mode));
  return stale.length + missing.length > 0;
}

async function write(name: Buffer, { mode, mtime }: Entry, content: AsyncIterable<Uint8Array>): Promise<void> {
  // "x" refuses to go through a link.
  const file = await open(name, "wx");
  try {
    for await (const data of content) await file.writeFile(data);
    await file.chmod(mode);
    await file.utimes(new Date(mtime), new Date(mtime));
  } finally {
    await file.close();
  }
}
