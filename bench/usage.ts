import { readdirSync, readFileSync } from "node:fs";

export const sum = (list) => list.reduce((total, value) => total + value, 0);

export const pssMb = (pid) =>
  Number(/^Pss: +(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1] ?? 0) / 1024;

/** The processor time of all its threads so far. */
export const cpuMs = (pid) =>
  sum(
    readdirSync(`/proc/${pid}/task`).map((task) =>
      Number.parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, "utf8"), 10),
    ),
  ) / 1e6;

/** The most that a process has had in memory so far, or 0 once it has ended. */
export function peakMb(pid) {
  try {
    return Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
  } catch {
    return 0;
  }
}

/** The processor time of a process and its children, those that have ended included. */
export function familyCpuMs(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(13, 15);
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
  return sum([pid, ...children].map(cpuMs)) + (Number(user) + Number(system)) * 10;
}
