import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";

// The CLI carries on by itself when its host is killed. So a second shell waits on a pipe that only the host holds
// open, and ends the process group when that pipe closes, however the host went (see test/slow/orphans.test.ts). SIGTERM
// comes first, as it makes the CLI end its shell commands, which are in groups of their own.
const TETHER = `(trap '' TERM; read _ <&3; kill 0; sleep 1; kill -9 0) </dev/null >/dev/null 2>&1 4<&- 5<&- &
while [ "$1" != -- ]; do echo 0 > "$1" || exit 1; shift; done; shift; exec "$@" 3<&-`;

export interface Launch {
  /** The program and its arguments. */
  command: readonly string[];
  cwd: string;
  env: Record<string, string | undefined>;
  /** The files through which it joins cgroups. */
  joinFiles?: readonly string[] | undefined;
  /** Its descriptors from 4 up. */
  extraFds?: readonly (number | "pipe")[];
}

/** Starts a program, in a process group of its own, that cannot outlive this process. */
export function spawnTethered({
  command,
  cwd,
  env,
  joinFiles = [],
  extraFds = [],
}: Launch): ChildProcessWithoutNullStreams {
  const child = spawn("/bin/sh", ["-c", TETHER, "sh", ...joinFiles, "--", ...command], {
    cwd,
    env,
    detached: true,
    stdio: ["pipe", "pipe", "pipe", "pipe", ...extraFds],
  });
  child.once("exit", () => cutTether(child));
  return child as ChildProcessWithoutNullStreams;
}

/** Has the tether end a program and all that it started. */
export function cutTether(child: ChildProcess): void {
  child.stdio[3]?.destroy();
}

export function killGroup(pid: number): void {
  try {
    process.kill(-pid, "SIGKILL");
  } catch {
    // It has already gone.
  }
}
