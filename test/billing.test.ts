import { beforeAll, describe, expect, test } from "vitest";
import { chargeLate } from "../src/sessions/spend/meter.ts";
import { chargeOf } from "./support/charge.ts";
import { gatewayAlone, support } from "./support/gateway.ts";
import { addUser, databases } from "./support/index.ts";

describe.each(databases)("on the %s database", (database) => {
  let gateway;
  beforeAll(async () => {
    gateway = await gatewayAlone(database);
  });

  async function open(client) {
    const { id } = await client.beta.sessions.create(support);
    return gateway.db.queries.selectFrom("sessions").selectAll().where("id", "=", id).executeTakeFirstOrThrow();
  }
  const spend = (session, usd: number, more = {}) => chargeLate(gateway.db, session, chargeOf(session, usd, more), "");
  const usage = async (client, group_by: string) => (await client.get("/v1/usage", { query: { group_by } })).data;

  test("usage adds up by session and by revision", async () => {
    const { client } = await addUser(gateway, { tenant: "groups", roles: ["admin"] });
    const [one, two] = [await open(client), await open(client)].sort((a, b) => (a.id < b.id ? -1 : 1));
    await spend(one, 1, { revision: "a" });
    await spend(one, 2, { revision: "b" });
    await spend(two, 4, { revision: "b" });
    await spend(two, 8, { revision: null });
    await client.beta.sessions.delete(two.id);
    expect(await usage(client, "session")).toMatchObject([
      { session: one.id, cost_usd: 3, requests: 2 },
      { session: two.id, cost_usd: 12, requests: 2 },
    ]);
    expect(await usage(client, "revision")).toMatchObject([
      { revision: "a", cost_usd: 1 },
      { revision: "b", cost_usd: 6 },
      { revision: null, cost_usd: 8 },
    ]);
  });

  test("a deleted tenant's spend stays the operator's, with no user, and is nothing to a new tenant of that id", async () => {
    const { operator, db } = gateway;
    const old = await open((await addUser(gateway, { tenant: "acme", user: "ann" })).client);
    await spend(old, 1);
    await operator.delete("/v1/tenants/acme");
    // Requests that were in flight: one ends before the id is used again, and one after.
    await spend(old, 2);
    const { client } = await addUser(gateway, { tenant: "acme", user: "bob", roles: ["admin"] });
    await spend(old, 4);
    expect(await usage(client, "tenant")).toEqual([]);
    await spend(await open(client), 8);

    expect((await usage(operator, "user")).filter(({ tenant }) => tenant === "acme")).toMatchObject([
      { user: "bob", cost_usd: 8 },
      { user: "erased", tenant_deleted: true, cost_usd: 7, requests: 3 },
    ]);
    const [own, ...others] = await usage(client, "tenant");
    expect([own.cost_usd, "tenant_deleted" in own, others]).toEqual([8, false, []]);
    const month = db.queries.selectFrom("monthly_spend").select("cost_nanos").where("tenant_id", "=", "acme");
    expect(await month.execute()).toEqual([{ cost_nanos: 8e9 }]);
  });
});
