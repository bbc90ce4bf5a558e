import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { openShop, until } from "../support/index.ts";
import { startLoad } from "./load.ts";
import { startOutside } from "./outside.ts";
import { SEED, seeded } from "./random.ts";

const KILLS = Number(process.env.CRASH_KILLS ?? 6);
const database = process.env.CRASH_DATABASE ?? "postgres";

test(`every promise holds while the server is killed ${KILLS} times (seed ${SEED})`, {
  timeout: 150_000 + KILLS * 30_000,
}, async () => {
  const outside = await startOutside(process.env.SLOW_TESTS ? "lasting" : "brief");
  const shop = await openShop({ fixture: "crash", database, env: outside.env });
  const load = await startLoad(shop, outside, [shop.server.url]);
  const random = seeded("kills");
  for (let kill = 0; kill < KILLS; kill++) {
    // With no progress to wait for, the kill lands in the recovery from the last one.
    const [progress, more] = kill % 3 === 2 ? [load.studioProgress, 1 + random(5)] : [load.progress, random(8)];
    const goal = progress() + more;
    await until(() => progress() >= goal, 120_000);
    await sleep(random(200));
    await shop.server.kill("SIGKILL");
    await shop.server.restart();
  }
  const totals = await load.finish();
  console.log(totals);
  expect(totals.resumed, "turns that a kill cut off").toBeGreaterThan(0);
  for (const name of [
    "mcpCalls",
    "approved",
    "inBackground",
    "handoffs",
    "notices",
    "approvedInThreads",
    "memories",
    "secretsSent",
    "attachments",
    "s3Faults",
    "mcpFaults",
  ])
    expect(totals[name], name).toBeGreaterThan(0);
});
