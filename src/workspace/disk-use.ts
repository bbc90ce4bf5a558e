import { lstat, readdir } from "node:fs/promises";

/** Even an empty file costs the host an inode. */
const ENTRY_BYTES = 4096;

/** Whether these folders hold more than `cap` bytes. Stops counting as soon as they do, and follows no link. */
export async function holdMoreThan(folders: readonly string[], cap: number): Promise<boolean> {
  const pending = folders.map((folder) => Buffer.from(folder));
  let used = 0;
  for (let folder = pending.pop(); folder && used <= cap; folder = pending.pop()) {
    const names = await readdir(folder, { encoding: "buffer" }).catch((error: NodeJS.ErrnoException) => {
      // A folder that cannot be looked into could hold any amount.
      if (error.code !== "ENOENT" && error.code !== "ENOTDIR") used = Number.POSITIVE_INFINITY;
      return [];
    });
    const paths = names.map((name) => Buffer.concat([folder, Buffer.from("/"), name]));
    for (const [index, found] of (
      await Promise.all(paths.map((path) => lstat(path).catch(() => undefined)))
    ).entries()) {
      used += Math.max(ENTRY_BYTES, found?.size ?? 0);
      if (found?.isDirectory()) pending.push(paths[index] as Buffer<ArrayBuffer>);
    }
  }
  return used > cap;
}
