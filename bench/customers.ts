import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { settled } from "./latency.ts";
import { compare, interleaved, judge, median, ROUNDS } from "./report.ts";
import { startModel } from "./rig.ts";
import { startBare } from "./systems/bare.ts";
import { startTenantry } from "./systems/tenantry.ts";
import { pssMb } from "./usage.ts";

/** Every sample of the computed prompt is of a new tenant and user, so no two prompts are the same. */
export async function customers() {
  const model = await startModel();
  const [computed, string, bare] = [
    await startTenantry(model, { BENCH_PERSONAL: "1" }),
    await startTenantry(model),
    startBare(model),
  ];
  const baseline = process.env.BENCH_BASELINE && (await startTenantry(model, {}, process.env.BENCH_BASELINE));
  let count = 0;
  const firstTurn = async (open) => {
    let session;
    const turn = async () => {
      session = await open();
      await session.say("Hello");
    };
    return settled(1000, turn).finally(() => session.close());
  };
  const { tenantry, ...others } = await interleaved(
    {
      async tenantry() {
        const user = await computed.addTenant(`tenant${++count}`, { user: `user${count}` });
        return firstTurn(() => computed.open("personal", user));
      },
      string: () => firstTurn(string.open),
      bare: () => firstTurn(bare.open),
      ...(baseline && { baseline: () => firstTurn(baseline.open) }),
    },
    2 * ROUNDS,
  );
  compare("A first turn with a computed prompt", { tenantry, ...others }, { bare: 0.7 });
  judge("with a string, against bare", median(others.string) / median(others.bare), 0.6);
  if (baseline) judge("with a string, against the baseline", median(others.string) / median(others.baseline), 1);
}

/** Each tenant has a prompt of 80 KB and a network of its own, and runs one turn. Its session is kept, and falls asleep. */
export async function definitions() {
  const [FEW, MANY] = [250, 1000];
  const tenantry = await startTenantry(await startModel(), {
    BENCH_PERSONAL: "1",
    TENANTRY_CAPACITY: "8",
    NODE_OPTIONS: `--require "${fileURLToPath(new URL("live-heap.cjs", import.meta.url))}"`,
  });
  const { pid, waitFor } = tenantry.server;
  let [count, readings] = [0, 0];
  const memoryAt = async (tenants) => {
    const lane = async () => {
      while (count < tenants) {
        const user = await tenantry.addTenant(`tenant${++count}`, { vars: { own: "yes" } });
        const session = await tenantry.open("personal", user);
        await session.say("Hello").finally(session.leave);
      }
    };
    await Promise.all([lane(), lane(), lane()]);
    await sleep(5000);
    const pss = pssMb(pid);
    // The PSS swings by a fifth with when the heap last shrank, which would hide a leak or fake one.
    process.kill(pid, "SIGUSR2");
    const live = Number((await waitFor(new RegExp(`live heap ${++readings}: (\\d+)\n`)))[1]) / 2 ** 20;
    console.log(`After ${tenants} tenants: ${live.toFixed(1)} MB of live heap, ${pss.toFixed(0)} MB PSS`);
    return live;
  };
  const [few, many] = [await memoryAt(FEW), await memoryAt(MANY)];
  judge(`live heap with ${MANY} tenants against ${FEW}`, many / few, 1.1);
}
