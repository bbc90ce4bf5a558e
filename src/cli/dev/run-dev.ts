import { resolve } from "node:path";
import { checkConfig } from "../../config/check.ts";
import { ConfigError } from "../../config/config-error.ts";
import { readEnvironment } from "../../config/environment.ts";
import { namedRoles } from "../../config/named-roles.ts";
import { makeLog } from "../../telemetry/log.ts";
import { inTime, TooSlow } from "../../tools/in-time.ts";
import { catchingStrays } from "../../tools/stray-errors.ts";
import type { ServerFlags } from "../server-flags.ts";
import { stopSignal } from "../stop-signal.ts";
import { print, tell } from "../terminal.ts";
import { type DevServer, startDevServer } from "./dev-server.ts";
import { freshLoader } from "./fresh-loader.ts";
import { clock, readableLog } from "./lines.ts";
import { claimForDev } from "./refusals.ts";
import { Watched } from "./watched.ts";

/** A config that awaits something for ever must not keep the next edit from being loaded. */
const LOAD_MS = 30_000;

export async function runDev(flags: ServerFlags): Promise<void> {
  claimForDev(flags, readEnvironment(process.env));
  const watched = new Watched();
  const load = freshLoader(flags.config, watched);
  const log = makeLog("error", readableLog);
  const stray = (err: Error): void => log.error({ err }, "the config's code left an error uncaught");
  const stop = new AbortController();
  void stopSignal().then(() => stop.abort());
  let server: DevServer | undefined;
  let shown: string | undefined;

  async function serveLatest(): Promise<void> {
    const config = { ...(await catchingStrays(stray, () => inTime(load, LOAD_MS))), recordRequests: true };
    const checked = checkConfig(config);
    for (const { skills } of Object.values(checked.agents))
      for (const folder of skills) watched.skill(resolve(checked.folder, folder));
    if (server) await server.reload(config);
    else server = await startDevServer(config, flags, (folder) => watched.skill(folder));
    const guide = await server.guide(namedRoles(checked));
    if (guide !== shown) print(guide);
    shown = guide;
  }

  try {
    for (let changed: string[] = []; !stop.signal.aborted; changed = await watched.changes(stop.signal)) {
      const [began, wasServing] = [performance.now(), server !== undefined];
      try {
        await serveLatest();
        const names = changed.map((name) => name.replaceAll(`${process.cwd()}/`, "")).join(", ");
        if (wasServing) print(`${clock()} Reloaded in ${Math.round(performance.now() - began)} ms: ${names}`);
      } catch (error) {
        // No edit would free a port or a data folder.
        if (!server && !(error instanceof ConfigError || error instanceof TooSlow)) throw error;
        const { message } = error as Error;
        const fault = error instanceof TooSlow ? `${flags.config} is still loading. ${message}` : message;
        tell(`${clock()} ${fault}\n${server ? "The last good config is still serving." : "Waiting for a fix."}`);
      }
    }
  } finally {
    await server?.close();
  }
}
