import { spawnServer } from "./server.ts";
import { openShop } from "./shop.ts";

/** Gateways and workers as real processes that share PostgreSQL and no folder. */
export async function openFleet({ gateways = 1, workers = 2, ...options }) {
  const shop = await openShop({ ...options, role: "gateway" });
  const start = (role, more = {}) => spawnServer({ ...shop.options, role, ...more });
  const several = (count, role) => Promise.all(Array.from({ length: count }, () => start(role)));
  const [others, started] = await Promise.all([several(gateways - 1, "gateway"), several(workers, "worker")]);
  return { ...shop, start, gateways: [shop.server, ...others], workers: started };
}
