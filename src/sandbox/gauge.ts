import { readdirSync, readFileSync, statfsSync } from "node:fs";
import type { Caps } from "../config/settings.ts";
import { TEMP_FOLDERS } from "./bubblewrap.ts";
import type { Cgroup } from "./cgroups.ts";

export interface Gauge {
  /** The cap that it has hit. */
  hit?: keyof Caps | undefined;
  /** Whether anything runs besides the CLI. */
  busy: boolean;
  /** In bytes, not counting what is shared with other sessions. */
  memory: number;
}

/** The CLI needs a few threads in hand, so a session this close to its cap on processes has hit it. */
const HEADROOM = 4;

/**
 * Looks into a sandbox, through its own /proc. The kernel enforces the caps; this finds out which one was hit, and adds
 * up memory, which without a cgroup is capped only for each process.
 */
export async function readGauge(
  init: number | undefined,
  { caps, cgroup, ownProcesses }: { caps: Caps; cgroup: Cgroup | undefined; ownProcesses: number },
): Promise<Gauge> {
  const root = `/proc/${init}/root`;
  const pids = (unlessGone(() => readdirSync(`${root}/proc`)) ?? []).filter((name) => /^\d+$/.test(name));
  const statuses = pids.map((pid) => readStatus(`${root}/proc/${pid}`));
  const memory = memoryOf(statuses);
  const temp = TEMP_FOLDERS.map((folder) => unlessGone(() => statfsSync(root + folder)));

  const hits = {
    memory: cgroup ? await cgroup.ranOutOfMemory() : memory > caps.memory,
    processes: total(statuses, "Threads") >= caps.processes - HEADROOM,
    tmp: temp.some((space) => space?.bavail === 0),
  };
  const hit = (["memory", "processes", "tmp"] as const).find((cap) => hits[cap]);
  return { hit, busy: pids.length > ownProcesses, memory };
}

/** Empty if the process has gone, or this is not Linux. */
export const readStatus = (folder: string): string => unlessGone(() => readFileSync(`${folder}/status`, "utf8")) ?? "";

/** The kernel answers these from memory, in less time than a trip through the thread pool takes. */
function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export const memoryOf = (statuses: string[]): number =>
  (total(statuses, "RssAnon") + total(statuses, "RssShmem")) * 1024;

function total(statuses: string[], field: string): number {
  const line = new RegExp(`^${field}:\\s*(\\d+)`, "m");
  return statuses.reduce((sum, status) => sum + Number(line.exec(status)?.[1] ?? 0), 0);
}
