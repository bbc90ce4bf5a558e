import { randomBytes } from "node:crypto";
import { mkdir, readdir, readFile, rmdir, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Caps } from "../config/settings.ts";
import { realNow } from "../db/real-time.ts";

const MOUNT = "/sys/fs/cgroup";
const PREFIX = "tenantry-session-";
const SERVER_LEAF = "tenantry-server";
const STALE_MS = 60_000;

const FILES = {
  1: { limit: "memory.limit_in_bytes", swap: "memory.swappiness", kills: "memory.oom_control" },
  2: { limit: "memory.max", swap: "memory.swap.max", kills: "memory.events" },
};

/** The folders under which this process may make cgroups. In version 2 they are the same one. */
export interface CgroupHome {
  version: 1 | 2;
  memory: string;
  pids: string;
}

export interface Cgroup {
  /** A process joins by writing 0 to each. */
  joinFiles: string[];
  /** Whether the kernel has killed a process here for want of memory. */
  ranOutOfMemory(): Promise<boolean>;
  remove(): Promise<void>;
}

/** Undefined where cgroups are not writable. Also clears away those that a killed server left. */
export async function findCgroupHome(caps: Caps): Promise<CgroupHome | undefined> {
  try {
    const memberships = await readFile("/proc/self/cgroup", "utf8");
    const own = (controller: string): string | undefined =>
      new RegExp(`^\\d+:${controller}:(.*)$`, "m").exec(memberships)?.[1];
    const [memory, pids] = [own("memory"), own("pids")];
    const home: CgroupHome =
      memory && pids
        ? { version: 1, memory: join(MOUNT, "memory", memory), pids: join(MOUNT, "pids", pids) }
        : await delegate(join(MOUNT, own("") as string));
    await (await makeCgroup(home, caps)).remove();
    for (const folder of new Set([home.memory, home.pids])) await removeStale(folder);
    return home;
  } catch {
    return undefined;
  }
}

/** In version 2, a cgroup that holds a process cannot limit its children, so the server moves to a leaf. */
async function delegate(own: string): Promise<CgroupHome> {
  const parent = basename(own) === SERVER_LEAF ? dirname(own) : own;
  if (parent === own) {
    const members = (await readFile(join(own, "cgroup.procs"), "utf8")).trim();
    if (members !== String(process.pid)) throw new Error("This cgroup is shared with other programs.");
    await mkdir(join(own, SERVER_LEAF), { recursive: true });
    await writeFile(join(own, SERVER_LEAF, "cgroup.procs"), "0");
  }
  await writeFile(join(parent, "cgroup.subtree_control"), "+memory +pids");
  return { version: 2, memory: parent, pids: parent };
}

export async function makeCgroup(home: CgroupHome, caps: Caps): Promise<Cgroup> {
  const name = PREFIX + randomBytes(8).toString("hex");
  const [memory, pids] = [join(home.memory, name), join(home.pids, name)];
  const folders = [...new Set([memory, pids])];
  const files = FILES[home.version];
  const set = (folder: string, file: string, value: number): Promise<void> =>
    writeFile(join(folder, file), String(value), { flag: "r+" });
  const remove = async (): Promise<void> => void (await Promise.all(folders.map(removeOnceEmpty)));
  try {
    await Promise.all(folders.map((folder) => mkdir(folder)));
    await Promise.all([set(memory, files.limit, caps.memory), set(pids, "pids.max", caps.processes + OVERHEAD)]);
    // A kernel without swap has no such file.
    await set(memory, files.swap, 0).catch(() => {});
  } catch (error) {
    await remove();
    throw error;
  }
  return {
    // Moving just the one thread of a shell skips a lock that takes many milliseconds.
    joinFiles: folders.map((folder) => join(folder, home.version === 1 ? "tasks" : "cgroup.procs")),
    ranOutOfMemory: async () => /^oom_kill [1-9]/m.test(await readFile(join(memory, files.kills), "utf8")),
    remove,
  };
}

/** The bubblewrap processes outside the sandbox. */
const OVERHEAD = 2;

async function removeOnceEmpty(folder: string): Promise<void> {
  const isBusy = (error: NodeJS.ErrnoException): boolean => error.code === "EBUSY";
  for (let tries = 0; tries < 100 && (await rmdir(folder).catch(isBusy)); tries++) await sleep(10);
}

/** The kernel refuses to remove a cgroup that is in use. */
async function removeStale(parent: string): Promise<void> {
  for (const name of (await readdir(parent)).filter((entry) => entry.startsWith(PREFIX))) {
    await stat(join(parent, name))
      .then(({ mtimeMs }) => (realNow() - mtimeMs > STALE_MS ? rmdir(join(parent, name)) : undefined))
      .catch(() => {});
  }
}
