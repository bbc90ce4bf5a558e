import { randomUUID } from "node:crypto";
import { beforeAll, describe, expect, test } from "vitest";
import { forgetExpired } from "../src/gateway/idempotency.ts";
import { gatewayAlone, message, support, type TestGateway } from "./support/gateway.ts";
import { addUser, databases } from "./support/index.ts";

const newKey = () => ({ headers: { "idempotency-key": randomUUID() } });

describe.each(databases)("Idempotency-Key on the %s database", (database) => {
  let gateway: TestGateway;
  let sessions: Awaited<ReturnType<typeof addUser>>["client"]["beta"]["sessions"];
  beforeAll(async () => {
    gateway = await gatewayAlone(database);
    sessions = (await addUser(gateway)).client.beta.sessions;
  });
  const stored = async () =>
    JSON.stringify(await gateway.db.queries.selectFrom("idempotency_keys").selectAll().execute());

  test("racing duplicates store one message and all get its answer", async () => {
    const { id } = await sessions.create(support);
    const key = newKey();
    const answers = await Promise.all(
      Array.from({ length: 25 }, () => sessions.events.send(id, { events: [message("Hi")] }, key)),
    );
    const { data } = await sessions.events.list(id);
    expect(data).toHaveLength(1);
    expect(answers).toEqual(Array(25).fill({ data }));
  });

  test("a key is refused for another body or route, and is free for another user", async () => {
    const key = newKey();
    const { id } = await sessions.create(support, key);
    await expect(sessions.create({ ...support, title: "Other" }, key)).rejects.toThrow(/409.*different request/);
    await expect(sessions.archive(id, {}, key)).rejects.toThrow(/409.*different request/);
    const bob = (await addUser(gateway, { user: "bob" })).client.beta.sessions;
    expect((await bob.create(support, key)).id).not.toBe(id);
  });

  test("a refused request does not use up its key", async () => {
    const key = newKey();
    await expect(sessions.create({ ...support, agent: "nobody" }, key)).rejects.toMatchObject({ status: 404 });
    expect((await sessions.create(support, key)).type).toBe("session");
  });

  test("a retry gets the same minted key, which is never stored in clear", async () => {
    const request = { body: { user: "carol" }, ...newKey() };
    const mint = () => gateway.operator.post<{ key: string }>("/v1/tenants/test/keys", request);
    const first = await mint();
    expect(await mint()).toEqual(first);
    expect(await stored()).not.toContain(first.key);
  });

  test("deleting a session erases the answers about it, and a late retry does not bring it back", async () => {
    const key = newKey();
    const create = () => sessions.create({ ...support, title: "confidential" }, key);
    const { id } = await create();
    expect(await stored()).toContain("confidential");
    await sessions.delete(id);
    expect(await stored()).not.toContain("confidential");
    await expect(create()).rejects.toThrow(/409.*was carried out/);
  });

  test("a key is kept for 24 hours", async () => {
    const key = newKey();
    const age = (hours: number) =>
      gateway.db.queries
        .updateTable("idempotency_keys")
        .set({ created_at: new Date(Date.now() - hours * 3_600_000) })
        .execute();
    const { id } = await sessions.create(support, key);
    await age(23);
    await forgetExpired(gateway.db.queries);
    expect((await sessions.create(support, key)).id).toBe(id);
    await age(25);
    expect((await sessions.create(support, key)).id).not.toBe(id);
    await forgetExpired(gateway.db.queries);
    expect(JSON.parse(await stored())).toHaveLength(1);
  });
});
