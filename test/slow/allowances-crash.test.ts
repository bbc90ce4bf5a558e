import { expect, test } from "vitest";
import { SEED, seeded } from "../crash/random.ts";
import { openFleet } from "../support/fleet.ts";
import { addUser, obey, openSession, order, query, until } from "../support/index.ts";

const [SESSIONS, CALLS, USERS] = [20, 5, 4];
/** With more, the load would be over before the kills are. */
const KILLS = Math.min(Number(process.env.CRASH_KILLS ?? 2), 8);
/** In cents. About twice as much is asked for. */
const [TENANT_MAX, USER_MAX] = [100_000, 30_000];

test(`what runs on two workers never passes an allowance, through ${KILLS} kills (seed ${SEED})`, {
  timeout: 150_000 + KILLS * 30_000,
}, async () => {
  const env = { TENANT_MAX: String(TENANT_MAX / 100), USER_MAX: String(USER_MAX / 100), TENANTRY_CAPACITY: "12" };
  const fleet = await openFleet({ fixture: "allowance", database: "postgres", script: obey, env });
  const rows = (statement: string) => query(fleet.options.databaseUrl, statement);
  const random = seeded("allowances");
  const users = [];
  for (let n = 0; n < USERS; n++)
    users.push((await addUser(fleet.server, { tenant: "acme", user: `user${n}` })).client);
  const plans = Array.from({ length: SESSIONS }, (_, n) =>
    Array.from({ length: CALLS }, () => [
      n % 3 === 0 ? "quote" : ["refund", "credit"][random(2)],
      { amount: (1 + random(5000)) / 100, ms: 20 + random(200), fails: random(6) === 0 },
    ]),
  );
  await Promise.all(plans.map(async (calls, n) => (await openSession(users[n % USERS], "till")).post(order(...calls))));

  const busy = "select from tenantry.sessions where status <> 'idle' or turn is not null";
  for (let kill = 0; kill < KILLS; kill++) {
    const goal = ((kill + 0.5) / KILLS) * 30 + random(10);
    await until(async () => {
      const [{ count }] = await rows("select count(*)::int from tenantry.calls where result is not null");
      const started = await rows("select from tenantry.calls where state = 'started'");
      return (count >= goal && started.length > 1) || (await rows(busy)).length === 0;
    });
    const worker = fleet.workers[kill % 2];
    await worker.kill("SIGKILL");
    await worker.restart();
  }
  await until(async () => (await rows(busy)).length === 0, 120_000);

  const cents = (list) => list.reduce((sum, { amount }) => sum + Math.round(Number(amount) * 100), 0);
  const effects = [...new Map(fleet.effects().map((effect) => [effect.id, effect])).values()];
  expect(cents(effects)).toBeLessThanOrEqual(TENANT_MAX);
  for (let n = 0; n < USERS; n++)
    expect(cents(effects.filter(({ user }) => user === `user${n}`))).toBeLessThanOrEqual(USER_MAX);

  // Exactly the calls that ran, or may have, hold an amount.
  const calls = await rows("select id, state, input->>'amount' as amount from tenantry.calls order by id");
  const counted = calls.filter(({ state }) => state === "succeeded" || state === "unknown");
  const uses = await rows(
    "select call_id as id, amount from tenantry.allowance_uses where name = 'everyone' order by 1",
  );
  expect(uses).toEqual(counted.map(({ id, amount }) => ({ id, amount })));
  expect(counted.map(({ id }) => id)).toEqual(expect.arrayContaining(effects.map(({ id }) => id)));
  const started = await rows(
    "select distinct body::json->>'call_id' as id from tenantry.audit_records where action = 'call.started'",
  );
  expect(started).toEqual(expect.arrayContaining(uses.map(({ id }) => ({ id }))));
  const totals = await rows("select name, sum(used) as amount from tenantry.allowance_totals group by name");
  expect(totals.map((total) => cents([total]))).toEqual([cents(counted), cents(counted)]);

  const states = Object.fromEntries(
    ["succeeded", "failed", "unknown", "denied"].map((name) => [
      name,
      calls.filter(({ state }) => state === name).length,
    ]),
  );
  const [{ resumed, raced }] = await rows(`select
    (select count(*)::int from tenantry.events where type = 'session.status_rescheduled') as resumed,
    (select count(*)::int from (select from tenantry.audit_records where action = 'call.judged'
      group by body::json->>'call_id' having count(distinct body::json->>'verdict') > 1) twice) as raced`);
  console.log({ ...states, resumed, raced, paid: cents(effects) / 100 });
  expect(Object.values(states).reduce((sum, count) => sum + count)).toBe(SESSIONS * CALLS);
  expect(Math.min(states.denied, states.failed, resumed)).toBeGreaterThan(0);
  expect(cents(counted)).toBeGreaterThan(TENANT_MAX * 0.8);
});
