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
