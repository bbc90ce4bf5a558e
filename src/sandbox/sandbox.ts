import { lchown, mkdir, mkdtemp, readFile, rm } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { DEFAULT_CAPS } from "../config/settings.ts";
import { INSIDE, type Mount, SANDBOX_UID } from "./bubblewrap.ts";
import { bareCell, type Cell, type CellPlan, SANDBOX_PATH, sandboxedCell } from "./cell.ts";
import { findCgroupHome } from "./cgroups.ts";
import { runScript, type Script } from "./run-script.ts";

const OWN_FOLDER = fileURLToPath(new URL("../..", import.meta.url));

export { SANDBOX_PATH };

/** The isolation that this host gives its agents' processes. */
export interface Sandbox {
  level: "bubblewrap" | "none";
  /** The level in a sentence, for the operator. */
  summary: string;
  /** Why bubblewrap was wanted and cannot be used, with the remedy. */
  problem?: string;
  /** Why agents that have `network` cannot run, with the remedy. */
  networkProblem?: string | undefined;
  /** A host folder, to be seen at `path` where the level allows. */
  mount(path: string, real: string, writable: boolean): Mount;
  /** Makes a file that the host created the agent's own. */
  handOver(path: string | Buffer): Promise<void>;
  open(plan: CellPlan): Promise<Cell>;
}

const UNCONFINED: Sandbox = {
  level: "none",
  summary: "none: agents run as the server's user, and only the gate confines their file tools",
  mount: (_path, real, writable) => ({ path: real, real, writable }),
  handOver: async () => {},
  open: bareCell,
};

/** Tries bubblewrap for real, unless it is not wanted. `hidden` are folders that no agent may see. */
export async function detectSandbox(wanted: boolean, hidden: readonly string[]): Promise<Sandbox> {
  if (!wanted) return UNCONFINED;
  if (process.platform !== "linux")
    return { ...UNCONFINED, problem: "Bubblewrap needs Linux. Use a Linux host or container." };
  const site = {
    hidden: [...hidden, homedir(), tmpdir(), OWN_FOLDER],
    cgroups: await findCgroupHome(DEFAULT_CAPS),
    asRoot: process.getuid?.() === 0,
  };
  const caps = site.cgroups ? `cgroups v${site.cgroups.version}` : "prlimit";
  const sandbox: Sandbox = {
    level: "bubblewrap",
    summary: `bubblewrap, with caps through ${caps}`,
    mount: (path, real, writable) => ({ path, real, writable }),
    handOver: async (path) => (site.asRoot ? lchown(path, SANDBOX_UID, SANDBOX_UID) : undefined),
    open: (plan) => sandboxedCell(site, plan),
  };
  const { ok, output } = await probe(sandbox, { text: "command -v socat; touch file" }).catch((error: Error) => ({
    ok: false,
    output: error.message,
  }));
  if (!ok) return { ...UNCONFINED, problem: remedyFor(output.trim(), await restrictsNamespaces()) };
  return { ...sandbox, networkProblem: output.includes("socat") ? undefined : "Install socat: apt install socat" };
}

/** Runs a script in an empty sandbox with no network, to learn what an agent would find there. */
export async function probe(
  sandbox: Sandbox,
  script: Script,
  mounts: readonly Mount[] = [],
): Promise<{ ok: boolean; output: string }> {
  const scratch = await mkdtemp(join(tmpdir(), "tenantry-probe-"));
  const real = join(scratch, "sockets");
  await mkdir(real);
  await sandbox.handOver(real);
  let cell: Cell | undefined;
  try {
    cell = await sandbox.open({
      scratch,
      mounts: [sandbox.mount(INSIDE.workspace, real, true), ...mounts],
      caps: DEFAULT_CAPS,
      network: false,
    });
    return await runScript(cell, script);
  } finally {
    await cell?.remove();
    await rm(scratch, { recursive: true, force: true });
  }
}

async function restrictsNamespaces(): Promise<boolean> {
  return (
    (await readFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "utf8").catch(() => "")).trim() === "1"
  );
}

export function remedyFor(output: string, apparmor: boolean): string {
  if (/bwrap: not found/.test(output)) return "Bubblewrap is not installed. Install it: apt install bubblewrap socat";
  const said = `Bubblewrap failed (${output}).`;
  if (/Unknown option/.test(output)) return `${said} Install version 0.8 or newer.`;
  if (apparmor) {
    return (
      `${said} Ubuntu's AppArmor rule forbids its namespaces. Allow them for bubblewrap alone: put ` +
      '"abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }" in /etc/apparmor.d/bwrap, ' +
      "then run: systemctl reload apparmor"
    );
  }
  return (
    `${said} In a container, run as an ordinary user with --security-opt seccomp=unconfined --security-opt ` +
    "apparmor=unconfined --security-opt systempaths=unconfined. In a pod, set hostUsers: false, procMount: Unmasked, " +
    "and unconfined seccomp and AppArmor profiles. On a host, check that the sysctl user.max_user_namespaces is not 0."
  );
}
