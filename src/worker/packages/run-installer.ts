import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { Registries } from "../../config/packages.ts";
import { Refusal } from "../../db/refusal.ts";
import { startNetworkProxy } from "../../egress/network-proxy.ts";
import { matchesHost } from "../../net/hosts.ts";
import { INSIDE } from "../../sandbox/bubblewrap.ts";
import { runScript } from "../../sandbox/run-script.ts";
import { toBytes } from "../../workspace/pinned.ts";
import { MAX_PATH_BYTES, Overflow, scan } from "../../workspace/scan.ts";
import { auditConnections } from "../process/audit-connections.ts";
import { Watchdog } from "../process/watchdog.ts";
import type { Occasion } from "../provisions/provision.ts";
import type { Cap } from "../turn/caps.ts";
import { installScript, prepareFolder } from "./layout.ts";
import { registryAccess } from "./registry-access.ts";
import type { Wanted } from "./wanted.ts";

/** Over plain http each request counts, and a large npm tree takes thousands. */
const REQUESTS_PER_MINUTE = 12_000;
const SHOWN_CHARS = 2000;
const SHOWN_REFUSALS = 3;
const PROXY = `http://127.0.0.1:${INSIDE.proxyPort}`;

export class InstallFailed extends Refusal {
  constructor(cause: string) {
    super("invalid", `The packages could not be installed. The next message tries again. ${cause}`);
  }
}

/** Fills `folder`, from a sandbox that has nothing of any session's and reaches only the registries. */
export async function runInstaller(occasion: Occasion, { lists, installFrom }: Wanted, folder: string): Promise<void> {
  const { context, lease, agent, unwanted } = occasion;
  const { sandbox, local, guard } = context;
  const { timeout, ...registries } = installFrom as Registries;
  const cleanUps: (() => unknown)[] = [];
  // Its reason is what the client is told.
  const stop = new AbortController();
  const leave = (): void => stop.abort();
  const late = `It took over ${timeout / 1000} seconds. The operator can raise registries.timeout.`;
  const timer = setTimeout(() => stop.abort(late), timeout);
  unwanted.addEventListener("abort", leave);
  try {
    const scratch = await context.folder.forProcess();
    cleanUps.push(scratch.remove);
    // Downloads and builds can be larger than a temp folder, which is in memory.
    const work = await local.forPackages(context.id);
    cleanUps.push(() => local.discard(work));

    const { hosts, files, variables } = await registryAccess(registries, scratch.path);
    const connections = auditConnections(context, lease);
    cleanUps.push(() => connections.close());
    const refusals = new Set<string>();
    const socket = join(scratch.sockets, "network");
    const proxy = await startNetworkProxy({
      socket,
      guard,
      perMinute: REQUESTS_PER_MINUTE,
      allowed: (host, port) => matchesHost(hosts, host, port),
      record({ host, port, reason }) {
        const unlisted = `${host}:${port} is not among the registries. The operator can add it to a registry's files.`;
        if (reason && refusals.size < SHOWN_REFUSALS) refusals.add(matchesHost(hosts, host, port) ? reason : unlisted);
        return connections.record({ host, port, reason });
      },
    });
    cleanUps.push(proxy.close);
    await Promise.all([scratch.sockets, socket, work].map(sandbox.handOver));

    const mounts = [sandbox.mount(INSIDE.workspace, work, true), ...(await prepareFolder(sandbox, folder)), ...files];
    const cell = await sandbox.open({ scratch: scratch.path, mounts, caps: agent.caps, network: true });
    cleanUps.push(cell.remove);
    const checkCaps = async (): Promise<boolean> => {
      const cap = (await cell.gauge()).hit ?? (await overflow([folder, work], agent.caps.workspace));
      if (cap) stop.abort(capHit(cap));
      return true;
    };
    const watchdog = new Watchdog(() => checkCaps().catch(() => true));
    cleanUps.push(() => watchdog.stop());
    watchdog.watch(() => true);

    unwanted.throwIfAborted();
    const { ok, output } = await runScript(cell, {
      ...installScript(lists),
      variables: {
        ...variables,
        http_proxy: PROXY,
        https_proxy: PROXY,
        TMPDIR: INSIDE.workspace,
        npm_config_cache: `${INSIDE.workspace}/.npm`,
      },
      signal: stop.signal,
    });
    unwanted.throwIfAborted();
    await checkCaps();
    if (ok && !stop.signal.aborted) return;
    throw new InstallFailed([stop.signal.reason, ...refusals, endOf(output)].filter(Boolean).join(" "));
  } finally {
    clearTimeout(timer);
    unwanted.removeEventListener("abort", leave);
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}

async function overflow(folders: readonly string[], cap: number): Promise<Cap | undefined> {
  try {
    for (const folder of folders) await scan(toBytes(folder), cap);
    return undefined;
  } catch (error) {
    if (error instanceof Overflow) return error.cap;
    throw error;
  }
}

const capHit = (cap: Cap): string =>
  cap === "path"
    ? `It made a path of over ${MAX_PATH_BYTES} bytes.`
    : `It hit a cap. Ask for fewer packages, or have the operator raise caps.${cap}.`;

function endOf(output: string): string {
  const end = stripVTControlCharacters(output)
    .replace(/[^\P{Cc}\n\t]/gu, "")
    .trim()
    .slice(-SHOWN_CHARS)
    .toWellFormed();
  return end && `The installer's output ends:\n${end}`;
}
