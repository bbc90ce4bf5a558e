import { existsSync } from "node:fs";
import { cliProcesses } from "./processes.ts";
import { obey } from "./session.ts";
import { openShop } from "./shop.ts";
import { metric } from "./watch-server.ts";

/** A server that keeps two spares. `serving(file)` gives the processes whose workspace has that file. */
export async function openSpared(env = {}) {
  const shop = await openShop({ fixture: "spared", script: obey, env: { TENANTRY_SPARES: "2", ...env } });
  const processes = () => cliProcesses(shop.server.pid);
  const gauge = (name) => metric(shop.server, `sessions_${name}`);
  return {
    ...shop,
    processes,
    gauge,
    serving: (file) => processes().filter((pid) => existsSync(`/proc/${pid}/root/workspace/${file}`)),
  };
}
