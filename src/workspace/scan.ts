import type { BigIntStats } from "node:fs";
import { chmod, lstat, readdir, readlink } from "node:fs/promises";
import { inParallel } from "../db/blobs/in-parallel.ts";
import { realNow } from "../db/real-time.ts";
import type { Bytes, Entry } from "../db/tables/files.ts";
import { ifGone, pinned, raw } from "./pinned.ts";
import type { OverQuota } from "./quota.ts";

/** An index holds each path, and macOS takes no longer one. */
export const MAX_PATH_BYTES = 1000;
/** Even an empty file costs the host an inode. */
export const LEAST_BYTES = 4096;
/** File times are coarse. A file that changed this recently could change again and keep its stamp. */
const SETTLE_MS = 20;

export class Overflow extends Error {
  readonly cap: "workspace" | "path" | OverQuota;

  constructor(cap: Overflow["cap"]) {
    super(typeof cap === "string" ? `A folder is over its cap on ${cap}.` : cap.message);
    this.cap = cap;
  }
}

export interface Found extends Omit<Entry, "chunks"> {
  /** Equal only if the file has not changed. Undefined if that cannot be told yet. */
  stamp: string | undefined;
}

export const costOf = ({ size }: { size: number }): number => Math.max(LEAST_BYTES, size);

/** All that lies under `root`, by relative path, leaving out sockets, pipes and devices. Follows no link. Throws an `Overflow` past `cap` bytes. */
export async function scan(
  root: Bytes,
  cap: number = Number.POSITIVE_INFINITY,
  maxPath: number = MAX_PATH_BYTES,
): Promise<Map<Bytes, Found>> {
  const found = new Map<Bytes, Found>();
  let used = 0;
  const settled = BigInt(realNow() - SETTLE_MS);
  const read = async (prefix: Bytes, folder: Bytes, below: Bytes[]): Promise<void> =>
    inParallel(await readdir(raw(folder), "latin1"), async (name) => {
      const [path, file] = [prefix + name, raw(`${folder}/${name}`)];
      const stats = await lstat(file, { bigint: true }).catch(ifGone);
      const target = stats?.isSymbolicLink() ? await readlink(file, "latin1").catch(ifGone) : null;
      used += costOf({ size: stats?.isFile() ? Number(stats.size) : 0 });
      if (used > cap) throw new Overflow("workspace");
      if (path.length > maxPath) throw new Overflow("path");
      if (!stats || target === undefined || !(stats.isFile() || stats.isDirectory() || target)) return;
      found.set(path, describe(stats, target, settled));
      if (stats.isDirectory()) below.push(path);
    });

  let level: Bytes[] = [];
  await pinned(root, (name) => read("", name, level));
  while (level.length > 0) {
    const below: Bytes[] = [];
    await inParallel(level, (path) =>
      pinned(`${root}/${path}`, async (name, stats) => {
        await keepReadable(name, stats);
        await read(`${path}/`, name, below);
      }).catch(ifGone),
    );
    level = below;
  }
  return found;
}

function describe(stats: BigIntStats, target: Bytes | null, settled: bigint): Found {
  if (target) return { kind: "link", mode: 0o777, size: 0, mtime: 0, target, stamp: undefined };
  if (stats.isDirectory()) return { kind: "folder", mode: modeOf(stats), size: 0, mtime: 0, target, stamp: undefined };
  const stamp = stats.ctimeMs < settled ? `${stats.ino} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}` : undefined;
  const mtime = Math.min(Math.max(0, Math.round(Number(stats.mtimeNs / 1000n) / 1000)), 2 ** 43);
  return { kind: "file", mode: modeOf(stats), size: Number(stats.size), mtime, target, stamp };
}

/** No set-id bits, and the owner may always read: a server that is not root could not save the file otherwise. */
function modeOf(stats: BigIntStats): number {
  return (Number(stats.mode) & 0o777) | (stats.isDirectory() ? 0o500 : 0o400);
}

export async function keepReadable(name: Bytes, stats: BigIntStats): Promise<void> {
  if ((Number(stats.mode) & 0o777) !== modeOf(stats)) await chmod(raw(name), modeOf(stats));
}
