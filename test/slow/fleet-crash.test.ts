import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { startLoad } from "../crash/load.ts";
import { startOutside } from "../crash/outside.ts";
import { SEED, seeded } from "../crash/random.ts";
import { openFleet } from "../support/fleet.ts";
import { cliProcesses, query, startPostgres, until } from "../support/index.ts";

const ROUNDS = Number(process.env.CRASH_ROUNDS ?? 1);

test(`every promise holds on a fleet through ${ROUNDS} rounds of every fault (seed ${SEED})`, {
  timeout: 150_000 + ROUNDS * 150_000,
}, async () => {
  const postgres = await startPostgres();
  const outside = await startOutside("lasting");
  const fleet = await openFleet({ fixture: "crash", gateways: 2, databaseUrl: postgres.url, env: outside.env });
  const load = await startLoad(
    fleet,
    outside,
    fleet.gateways.map(({ url }) => url),
  );
  const random = seeded("fleet");
  const busyWorker = () =>
    until(() => fleet.workers.find(({ pid }, index) => index === random(2) && cliProcesses(pid).length > 0));
  const crash = async (server) => {
    await server.kill("SIGKILL");
    await server.restart();
  };

  const faults = [
    async () => crash(await busyWorker()),
    () => crash(fleet.gateways[random(2)]),
    () => postgres.restart(),
    () => query(postgres.url, "select pg_terminate_backend(pid) from pg_stat_activity where query like 'listen %'"),
    async function freezeUntilTakenOver() {
      const { pid } = await busyWorker();
      process.kill(pid, "SIGSTOP");
      try {
        const alone =
          "select holder from tenantry.sessions join tenantry.workers w on w.id = holder where seen_at < now() - interval '3 s'";
        await sleep(4000);
        await until(async () => (await query(postgres.url, alone)).length === 0);
      } finally {
        process.kill(pid, "SIGCONT");
      }
    },
  ];
  for (let round = 0; round < ROUNDS; round++) {
    for (const fault of faults) {
      const goal = load.progress() + 4 + random(8);
      await until(() => load.progress() >= goal);
      await sleep(random(200));
      await fault();
    }
  }
  const totals = await load.finish({ databaseFailed: true });
  console.log(totals);
  expect(totals.resumed, "turns that a fault cut off").toBeGreaterThan(0);
});
