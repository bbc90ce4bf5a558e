import { PGlite } from "@electric-sql/pglite";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { seeded } from "../../../test/crash/random.ts";
import { connectionTo, PGLITE_OPTIONS } from "../../db/embedded.ts";
import { migrate } from "../../db/migrate.ts";
import { createTenant } from "../../tenants/tenants.ts";
import { MemoryTally } from "../replay/memory-tally.ts";
import { readTotals, release, reserve } from "./totals.ts";

const HOUR = 3_600_000;
// Time moves in whole hours, so no use is ever near the edge of a window.
const LIMITS = new Map([
  [2.5 * HOUR, 700],
  [10.5 * HOUR, 1500],
  [0, 9000],
]);

test("the stored totals and a replay's agree with adding every use up, through windows, releases and approvals", async () => {
  const { queries, close } = await connectionTo(await PGlite.create(PGLITE_OPTIONS));
  await migrate(queries);
  const inTx = (work) => queries.transaction().execute(work);
  await inTx((tx) => createTenant(tx, "acme", {}));
  const random = seeded("totals");
  const windows = [...LIMITS.keys()];
  const memory = new MemoryTally(windows.map((withinMs) => ({ name: "out", withinMs })));
  let [now, uses, refused] = [0, [], 0];
  const cents = (key, withinMs) =>
    uses
      .filter((use) => use.key === key && (!withinMs || use.at > now - withinMs))
      .reduce((sum, use) => sum + use.cents, 0);

  for (let step = 0; step < 300; step++) {
    const [kind, key] = [random(10), `key${random(2)}`];
    if (kind < 2) {
      const hours = 1 + random(6);
      now += hours * HOUR;
      memory.moveTo(now, step);
      await sql`with uses as (update allowance_uses set at = at - ${hours} * interval '1h')
        update allowance_totals set since = since - ${hours} * interval '1h'`.execute(queries);
    } else if (kind < 4 && uses.length > 0) {
      const use = uses[Math.max(0, uses.length - 1 - random(8))];
      uses = uses.filter((other) => other !== use);
      for (const _twice of [1, 2]) await inTx((tx) => release(tx, use.id));
      memory.release(use.kept);
    } else {
      // A call has some of the windows, as when tools share a name. The last is first asked about halfway.
      const own = windows.slice(0, step < 150 ? 2 : 3).filter((_, index) => index === step % 2 || random(2));
      const [id, amount, approved] = [`call_${step}`, random(500), random(5) === 0];
      const claims = own.map((withinMs) => ({
        ...{ rule: "rule", name: "out", per: "key", key, label: "\0", withinMs },
        ...{ amount: String(amount / 100), max: String(LIMITS.get(withinMs) / 100) },
      }));
      const fits = approved || own.every((withinMs) => cents(key, withinMs) + amount <= LIMITS.get(withinMs));
      const call = { id, tenant_id: "acme", requested_by: "ann" };
      expect(await inTx((tx) => reserve(tx, call, claims, approved ? ["rule"] : [])), `step ${step}`).toBe(fits);
      if (fits) uses.push({ id, key, cents: amount, at: now, kept: memory.take(claims) });
      else refused++;
    }
    const totals = windows.map((withinMs) => ({ name: "out", key, withinMs }));
    const expected = windows.map((withinMs) => String(cents(key, withinMs) / 100));
    expect(
      [(await readTotals(queries, "acme", totals)).map(({ used }) => used), await memory.used(totals)],
      `step ${step}`,
    ).toEqual([expected, expected]);
  }
  expect(Math.min(refused, uses.length)).toBeGreaterThan(20);
  await close();
});
