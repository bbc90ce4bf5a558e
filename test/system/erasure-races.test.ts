import { sql } from "kysely";
import { expect, test } from "vitest";
import { tablesHolding } from "../support/everything-stored.ts";
import { gatewayAlone } from "../support/gateway.ts";
import { addUser, until } from "../support/index.ts";

test("two users who share a record are erased at once, and neither's stub brings the other back", async () => {
  const { db, options, ...gateway } = await gatewayAlone("postgres");
  const run = async (statement: string) => (await sql.raw(statement).execute(db.queries)).rows;
  const { client } = await addUser(gateway, { tenant: "acme", roles: ["admin"] });
  const shared = { tenant: "acme", action: "key.created", actor: "zq7minter", details: { user: "zq7holder" } };
  await db.transaction((tx) => options.audit(tx, shared));

  // The record is held until both have got as far as they can with it.
  const { erasures } = await db.transaction(async (tx) => {
    await sql`select from audit_records where actor = 'zq7minter' for update`.execute(tx);
    const erasures = ["zq7minter", "zq7holder"].map((user) => client.delete(`/v1/tenants/acme/users/${user}`).then());
    const waiting = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
    await until(async () => (await run(waiting)).length === 2);
    return { erasures };
  });
  expect(await Promise.all(erasures)).toMatchObject([{ status: "done" }, { status: "done" }]);
  expect([await tablesHolding(run, "zq7minter"), await tablesHolding(run, "zq7holder")]).toEqual([[], []]);
  expect(await client.get("/v1/audit/verify")).toMatchObject({ ok: true });
});
