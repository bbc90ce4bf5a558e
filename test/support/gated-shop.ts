import { writeFileSync } from "node:fs";
import { addUser } from "../../src/testing/client.ts";
import { cliProcesses } from "./processes.ts";
import { obey, openSession, order } from "./session.ts";
import { openShop } from "./shop.ts";
import { until } from "./until.ts";

/** A shop whose refunds wait for a manager, and ways to park a call and to crash. */
export async function openGated() {
  const shop = await openShop({ fixture: "gated", script: obey });
  const manager = (await addUser(shop.server, { tenant: "acme", user: "max", roles: ["manager"] })).client;
  return {
    ...shop,
    manager,
    async park(...calls) {
      const session = await openSession(shop.client, "support");
      await session.post(order(...calls));
      return { session, id: (await session.waiting())[0] };
    },
    /** Waits until no process is left, then kills the server and starts it again, maybe on a changed config. */
    async crash(change?: string) {
      await until(() => cliProcesses(shop.server.pid).length === 0);
      await shop.server.kill("SIGKILL");
      if (change) writeFileSync(`${shop.options.env.EFFECTS_FILE}.${change}`, "");
      await shop.server.restart();
    },
  };
}
