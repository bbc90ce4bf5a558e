import { clone } from "./clone.ts";
import { settled, waker, withHistory } from "./latency.ts";
import { interleaved, judge, median, ROUNDS, show } from "./report.ts";
import { startModel } from "./rig.ts";
import { startBare } from "./systems/bare.ts";
import { startTenantry } from "./systems/tenantry.ts";

const followUp =
  (session, pauseMs = 50) =>
  () =>
    settled(pauseMs, () => session.say("Again"));
const page = (list) => () => settled(10, list);

/** Tenantry's own time is its median less the bare SDK's on the same conversation, where a part has those. */
async function tenfold(title, samplers, target = 1.5, rounds = ROUNDS) {
  const samples = await interleaved(samplers, rounds);
  show(title, samples);
  const own = (size) => median(samples[size]) - median(samples[`bare ${size}`] ?? samples.bare ?? [0]);
  judge("growth", own("large") / own("small"), target);
}

export async function growth() {
  const model = await startModel();
  const [tenantry, crowded, bare] = [await startTenantry(model), await startTenantry(model), startBare(model)];
  const started = async (system, text = "Hello") => {
    const session = await system.open();
    await session.say(text);
    return session;
  };
  const followUps = async (title, small, large) =>
    tenfold(`Follow-up, ${title}`, {
      small: followUp(small),
      large: followUp(large),
      bare: followUp(await started(bare)),
    });
  const wakes = (title, small, large) =>
    tenfold(`Waking, ${title}`, { small: waker(tenantry, small.id), large: waker(tenantry, large.id) }, 10, 5);

  // Both servers do the same work first, so that neither is compared while its code is still cold.
  const pair = [await started(tenantry), await started(crowded)];
  for (const [index, system] of [tenantry, crowded].entries()) {
    const count = 100 * 10 ** index;
    await clone(system, "tenants", "true", count, { id: "id || n" });
    await clone(system, "sessions", "true", 10 * count, {
      id: "id || n",
      tenant_id: `tenant_id || (n % ${count} + 1)`,
      holder: "null",
      due: "false",
    });
  }
  await followUps("100 and 1,000 tenants of 10 sessions", ...pair);
  await tenfold("A page of sessions, the same", {
    small: page(() => tenantry.client.beta.sessions.list()),
    large: page(() => crowded.client.beta.sessions.list()),
  });

  const [short, long] = [await withHistory(tenantry, bare, 200), await withHistory(tenantry, bare, 2000)];
  const histories = { small: short.tenantry, large: long.tenantry, "bare small": short.bare, "bare large": long.bare };
  // A CLI with a long history goes on collecting garbage after its turn, which the next sample must not pay for.
  await tenfold(
    "Follow-up, 200 and 2,000 entries",
    Object.fromEntries(Object.entries(histories).map(([name, session]) => [name, followUp(session, 250)])),
    1.3,
    3 * ROUNDS,
  );
  await wakes("the same", short.tenantry, long.tenantry);

  const logs = [await started(tenantry), await started(tenantry)];
  for (const [index, { id }] of logs.entries())
    await clone(tenantry, "events", `session_id = '${id}' and seq = 1`, 1000 * 10 ** index, {
      id: "id || n",
      seq: "-n",
    });
  await followUps("1,000 and 10,000 events", ...logs);
  const [small, large] = logs.map(({ id }) => page(() => tenantry.client.beta.sessions.events.list(id)));
  await tenfold("A page of events, the same", { small, large });

  const fill = (count) => started(tenantry, `sh for n in $(seq ${count}); do echo $n > file$n; done`);
  const workspaces = [await fill(200), await fill(2000)];
  await followUps("200 and 2,000 files", ...workspaces);
  await wakes("the same, with no local copy", ...workspaces);
}
