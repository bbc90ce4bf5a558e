// An agent's processes may be changing a folder while the host reads or writes it, and could swap any part of a path
// for a link to one of the host's files. So the host works only through descriptors whose true path it has checked.
import { type BigIntStats, constants } from "node:fs";
import { lstat, open, readlink } from "node:fs/promises";
import type { Bytes } from "../db/tables/files.ts";

/** Linux's flag for a descriptor that only names a file. It needs no permission, and has no effect on a device or pipe. */
const O_PATH = 0o10000000;

export const toBytes = (text: string): Bytes => Buffer.from(text).toString("latin1");
export const toText = (bytes: Bytes): string => Buffer.from(bytes, "latin1").toString();
export const raw = (bytes: Bytes): Buffer => Buffer.from(bytes, "latin1");

class Moved extends Error {}

/** Gives `use` a name for the file or folder at `path` that stays true to it. Rejects if the path has a link in it. */
export async function pinned<T>(path: Bytes, use: (name: Bytes, stats: BigIntStats) => Promise<T>): Promise<T> {
  const linux = process.platform === "linux";
  // Elsewhere there is no sandbox, and so no shell that is not trusted.
  const handle = linux ? await open(raw(path), O_PATH | constants.O_NOFOLLOW) : undefined;
  try {
    const name = handle ? `/proc/self/fd/${handle.fd}` : path;
    const [found, stats] = handle
      ? await Promise.all([readlink(name, "latin1"), handle.stat({ bigint: true })])
      : [path, await lstat(raw(path), { bigint: true })];
    if (found !== path || !(stats.isFile() || stats.isDirectory()))
      throw new Moved(`${toText(path)} changed while it was in use.`);
    return await use(name, stats);
  } finally {
    await handle?.close();
  }
}

/** For `catch`: undefined if the file has gone or was replaced, which the next look will notice. */
export function ifGone(error: NodeJS.ErrnoException): undefined {
  if (error instanceof Moved || ["ENOENT", "ENOTDIR", "ELOOP", "EINVAL", "EISDIR"].includes(error.code ?? ""))
    return undefined;
  throw error;
}
