import { chmod } from "node:fs/promises";
import { join } from "node:path";
import type { Registries } from "../../config/packages.ts";
import type { Caps } from "../../config/settings.ts";
import { INSIDE } from "../../sandbox/bubblewrap.ts";
import type { Cell } from "../../sandbox/cell.ts";
import { runScript } from "../../sandbox/run-script.ts";
import { toBytes } from "../../workspace/pinned.ts";
import { MAX_PATH_BYTES, Overflow, scan } from "../../workspace/scan.ts";
import { Watchdog } from "../process/watchdog.ts";
import type { Occasion } from "../provisions/provision.ts";
import { InstallFailed } from "./failure.ts";
import { startInstallProxy } from "./install-proxy.ts";
import { installScript, prepareFolder } from "./layout.ts";
import { registryAccess } from "./registry-access.ts";
import type { Wanted } from "./wanted.ts";

const PROXY = `http://127.0.0.1:${INSIDE.proxyPort}`;
const VARIABLES = {
  http_proxy: PROXY,
  https_proxy: PROXY,
  // Downloads and builds can be larger than a temp folder, which is in memory.
  TMPDIR: INSIDE.workspace,
  npm_config_cache: `${INSIDE.workspace}/.npm`,
};

/** Fills `folder`, from a sandbox that has nothing of any session's and reaches only the registries. */
export async function runInstaller(occasion: Occasion, { lists, installFrom }: Wanted, folder: string): Promise<void> {
  const { context, agent, unwanted } = occasion;
  const { sandbox, local } = context;
  const registries = installFrom as Registries;
  const cleanUps: (() => unknown)[] = [];
  const later = (cleanUp: () => unknown): void => void cleanUps.unshift(cleanUp);
  // Its reason is what the client is told.
  const stop = new AbortController();
  const leave = (): void => stop.abort();
  const late = `It took over ${registries.timeout / 1000} seconds. The operator can raise registries.timeout.`;
  const timer = setTimeout(() => stop.abort(late), registries.timeout);
  unwanted.addEventListener("abort", leave);
  try {
    const scratch = await context.folder.forProcess();
    later(scratch.remove);
    const work = await local.forPackages(context.id);
    later(() => local.discard(work));
    later(() => unlock([folder, work]));
    const { hosts, files, variables } = await registryAccess(sandbox, registries, scratch.path);
    const refusals = await startInstallProxy(occasion, { socket: join(scratch.sockets, "network"), hosts, later });
    await Promise.all([scratch.sockets, work].map(sandbox.handOver));

    const mounts = [sandbox.mount(INSIDE.workspace, work, true), ...(await prepareFolder(sandbox, folder)), ...files];
    const cell = await sandbox.open({ scratch: scratch.path, mounts, caps: agent.caps, network: true });
    later(cell.remove);
    const holdToCaps = async (): Promise<boolean> => {
      const hit = await capHit(cell, [folder, work], agent.caps).catch(() => "Its files could not be measured.");
      if (hit) stop.abort(hit);
      return true;
    };
    const watchdog = new Watchdog(holdToCaps);
    later(() => watchdog.stop());
    watchdog.watch(() => true);

    unwanted.throwIfAborted();
    const script = { ...installScript(lists), variables: { ...variables, ...VARIABLES }, signal: stop.signal };
    const { ok, output } = await runScript(cell, script);
    await holdToCaps();
    unwanted.throwIfAborted();
    if (stop.signal.aborted) throw new InstallFailed([stop.signal.reason, ...refusals], output);
    if (!ok) throw new InstallFailed([...refusals], output);
  } finally {
    clearTimeout(timer);
    unwanted.removeEventListener("abort", leave);
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

/** A script may lock these, and a server that is not root could then neither measure nor discard them. */
const unlock = (folders: readonly string[]): Promise<unknown> => Promise.all(folders.map((each) => chmod(each, 0o755)));

async function capHit(cell: Cell, folders: readonly string[], caps: Caps): Promise<string | undefined> {
  const advice = (cap: string): string =>
    `It hit a cap. Ask for fewer packages, or have the operator raise caps.${cap}.`;
  const { hit } = await cell.gauge();
  if (hit) return advice(hit);
  try {
    await unlock(folders);
    for (const folder of folders) await scan(toBytes(folder), caps.workspace);
    return undefined;
  } catch (error) {
    if (!(error instanceof Overflow)) throw error;
    return error.cap === "path" ? `It made a path of over ${MAX_PATH_BYTES} bytes.` : advice("workspace");
  }
}
