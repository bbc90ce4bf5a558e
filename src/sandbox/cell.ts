import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { lchown, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import type { Caps } from "../config/settings.ts";
import { bubblewrap, INFO_FD, INSIDE, type Mount, SANDBOX_UID } from "./bubblewrap.ts";
import { type CgroupHome, makeCgroup } from "./cgroups.ts";
import { type Gauge, memoryOf, readGauge, readStatus } from "./gauge.ts";
import { seccompFilter } from "./seccomp.ts";
import { killGroup, spawnTethered } from "./tether.ts";

export const SANDBOX_PATH = "/usr/local/bin:/usr/bin:/bin";

const ETC = {
  passwd: `agent:x:1000:1000::${INSIDE.home}:/bin/bash\n`,
  group: "agent:x:1000:\n",
  hosts: "127.0.0.1 localhost sandbox\n::1 localhost\n",
};

export interface CellPlan {
  /** An empty folder of the cell's own, with a short path. Sockets go in its `sockets`. */
  scratch: string;
  mounts: readonly Mount[];
  caps: Caps;
  network: boolean;
}

/** The surroundings of one CLI process. */
export interface Cell {
  /** Its folders, as it sees them. */
  places: { home: string; tmp: string; cliTmp: string; sockets: string };
  /** Those of its temp folders that its file tools may reach. `real` holds once it has started. */
  temp: Mount[];
  spawn(command: readonly string[], env: Record<string, string | undefined>): ChildProcessWithoutNullStreams;
  gauge(): Promise<Gauge>;
  remove(): Promise<void>;
}

export async function bareCell({ scratch, mounts }: CellPlan): Promise<Cell> {
  const [home, tmp] = [join(scratch, "home"), join(scratch, "tmp")];
  await Promise.all([mkdir(home), mkdir(tmp)]);
  let pid: number | undefined;
  return {
    places: { home, tmp, cliTmp: tmp, sockets: join(scratch, "sockets") },
    temp: [],
    spawn(command, env) {
      const child = spawnTethered({ command, env, cwd: mounts[0]?.real ?? scratch });
      pid = child.pid;
      return child;
    },
    gauge: async () => ({ busy: false, memory: memoryOf([readStatus(`/proc/${pid}`)]) }),
    remove: async () => {},
  };
}

export interface Site {
  hidden: readonly string[];
  cgroups: CgroupHome | undefined;
  asRoot: boolean;
}

export async function sandboxedCell(
  { hidden, cgroups, asRoot }: Site,
  { scratch, mounts, caps, network }: CellPlan,
): Promise<Cell> {
  // Without a cgroup, each command gets the cap. The CLI cannot: it reserves far more memory than it uses, and aborts.
  const etc = { ...ETC, bash_env: cgroups ? "" : `ulimit -d ${Math.floor(caps.memory / 1024)}\n` };
  const files = { ...etc, seccomp: seccompFilter(process.arch) };
  await Promise.all(
    Object.entries(files).map(async ([name, content]) => {
      await writeFile(join(scratch, name), content);
      if (asRoot) await lchown(join(scratch, name), SANDBOX_UID, SANDBOX_UID);
    }),
  );
  const cgroup = cgroups && (await makeCgroup(cgroups, caps));
  let init: Promise<number | undefined> | undefined;
  let initPid: number | undefined;

  return {
    places: INSIDE,
    temp: [
      {
        path: INSIDE.tmp,
        writable: true,
        get real() {
          return `/proc/${initPid}/root${INSIDE.tmp}`;
        },
      },
    ],
    spawn([program = "", ...args], env) {
      const given = [
        ...Object.keys(etc).map((name) => ({ path: `/etc/${name}`, real: join(scratch, name), writable: false })),
        { path: INSIDE.sockets, real: join(scratch, "sockets"), writable: false },
        { path: INSIDE.program, real: program, writable: false },
      ];
      const confinement = { mounts: [...given, ...mounts], hidden, caps, bridge: network, asRoot };
      // The programs that build the sandbox are the system's, whatever packages are on the PATH inside it.
      const ownPath = env.PATH && env.PATH !== SANDBOX_PATH ? ["env", `PATH=${env.PATH}`] : [];
      const command = bubblewrap(confinement, [...ownPath, INSIDE.program, ...args]);
      const filter = openSync(join(scratch, "seccomp"), "r");
      try {
        const child = spawnTethered({
          command,
          // The CLI gives bash a socket for input. A top-level bash takes that for a remote login, and skips BASH_ENV.
          env: { ...env, PATH: SANDBOX_PATH, BASH_ENV: "/etc/bash_env", SHLVL: "1" },
          cwd: "/",
          joinFiles: cgroup?.joinFiles,
          extraFds: [filter, "pipe"],
        });
        init = firstProcess(child.stdio.at(INFO_FD) as Readable).then((pid) => (initPid = pid));
        // Process 1 has been seen to outlive bubblewrap. It then waits for socat for ever, and holds the output open.
        child.once("exit", () => init?.then((pid) => pid && killGroup(pid)));
        return child;
      } finally {
        closeSync(filter);
      }
    },
    gauge: async () => readGauge(await init, { caps, cgroup, ownProcesses: network ? 3 : 2 }),
    remove: async () => cgroup?.remove(),
  };
}

/** The host's id for the sandbox's process 1. The outer bubblewrap keeps this pipe open, so it is not read to its end. */
function firstProcess(info: Readable): Promise<number | undefined> {
  return new Promise((resolve) => {
    let text = "";
    info.on("data", (chunk) => {
      text += chunk;
      const pid = /"child-pid": *(\d+)\D/.exec(text)?.[1];
      if (pid) resolve(Number(pid));
    });
    info.on("error", () => {}).on("close", () => resolve(undefined));
  });
}
