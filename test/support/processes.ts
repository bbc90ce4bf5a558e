import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";

/** The claude CLI processes that descend from `pid`. */
export function cliProcesses(pid: number): number[] {
  return descendants(pid).filter((child) => basename(read(child, "cmdline").split("\0")[0] ?? "") === "claude");
}

/** False for a zombie too, since an orphan may never be reaped in a container. */
export function isAlive(pid: number): boolean {
  return /^State:\s+[^ZX\s]/m.test(read(pid, "status"));
}

export function descendants(pid: number): number[] {
  const parents = readdirSync("/proc")
    .map(Number)
    .filter(Number.isInteger)
    .map((child) => ({ child, parent: Number(/^PPid:\s+(\d+)/m.exec(read(child, "status"))?.[1]) }));
  const below = (root: number): number[] =>
    parents.filter(({ parent }) => parent === root).flatMap(({ child }) => [child, ...below(child)]);
  return below(pid);
}

/** Gives a function that kills what now descends from `pid`, wherever it has been re-parented by then. */
export function rememberDescendants(pid: number): () => void {
  const known = descendants(pid).map((child) => ({ child, started: startTime(child) }));
  return () => {
    for (const { child, started } of known) {
      try {
        // The start time tells the process from a later one that was given the same id.
        if (started && startTime(child) === started) process.kill(child, "SIGKILL");
      } catch {
        // It ended meanwhile.
      }
    }
  };
}

function startTime(pid: number): string | undefined {
  return read(pid, "stat").split(") ").at(-1)?.split(" ")[19];
}

/** Empty once the process has gone. */
function read(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}
