import { sql } from "kysely";
import { beforeAll, describe, expect, test } from "vitest";
import { InstalledSecrets } from "../src/db/rotation/installed-secrets.ts";
import { gatewayAlone } from "./support/gateway.ts";
import { addUser, databases, decide, inProcess, obey, openSession, order } from "./support/index.ts";

test("the log tells a call's whole story, can be filtered, and outlives the session", async () => {
  const refund = {
    description: "Refund.",
    input: { type: "object", properties: { amount: { type: "number" } } },
    approval: { by: "manager", editable: ["amount"] },
    run: () => "Refunded.",
  };
  const server = await inProcess({
    agents: { support: { model: "claude-sonnet-5-6", tools: { refund } } },
    rules: [({ input }) => (input.amount > 1000 ? { deny: "Too much." } : undefined)],
  });
  server.model.script(obey);
  const ann = await server.as({ user: "ann" });
  const max = await server.as({ user: "max", roles: ["manager", "admin"] });
  const session = await openSession(ann.client, "support");
  await session.post(order(["refund", { amount: 5000 }], ["refund", { amount: 500 }]));
  await decide(max.client, (await session.waiting())[0], { result: "allow", input: { amount: 300 } });
  await session.nth("session.status_idle", 2);
  await ann.client.beta.sessions.delete(session.id);

  const list = async (query) => (await max.client.get("/v1/audit", { query: { order: "asc", ...query } })).data;
  const edit = { input: { amount: 300 }, original_input: { amount: 500 } };
  expect(await list({ session_id: session.id, tool: "refund" })).toMatchObject([
    { action: "call.judged", verdict: "deny", rule: "rules[0]", actor: "ann", input: { amount: 5000 } },
    { action: "call.finished", outcome: "denied" },
    { action: "call.judged", verdict: "ask", rule: "tools.refund.approval", input: { amount: 500 } },
    { action: "approval.requested", role: "manager" },
    { action: "approval.decided", actor: "max", result: "allow", ...edit },
    { action: "call.judged", verdict: "allow", ...edit },
    { action: "call.started", actor: "ann", ...edit },
    { action: "call.finished", outcome: "succeeded", ...edit },
  ]);
  expect(await list({ actor: "max" })).toMatchObject([{ action: "approval.decided" }]);
  expect(await list({ action: "key.created" })).toMatchObject([{ user: "ann", actor: "operator" }, { user: "max" }]);
  expect(JSON.stringify(await list({}))).not.toContain(ann.key);
  expect(await max.client.get("/v1/audit/verify")).toMatchObject({ ok: true, problem: null });
  await expect(ann.client.get("/v1/audit")).rejects.toMatchObject({ status: 403 });
});

describe.each(databases)("on the %s database", (database) => {
  let gateway;
  let count = 0;
  beforeAll(async () => {
    gateway = await gatewayAlone(database);
  });

  /** A tenant with five records. */
  async function chain() {
    const tenant = `t${++count}`;
    const { client } = await addUser(gateway, { tenant, roles: ["admin"] });
    await Promise.all(["李雷", "b", "c"].map((user) => addUser(gateway, { tenant, user })));
    return {
      tenant,
      client,
      verify: (head?) => client.get("/v1/audit/verify", { query: { head } }),
      tamper: (...statements) =>
        gateway.db.transaction(async (tx) => {
          await sql`set local session_replication_role = replica`.execute(tx);
          const ours = `chain = (select position from tenants where id = '${tenant}')`;
          for (const statement of statements) await sql.raw(`${statement} and ${ours}`).execute(tx);
        }),
    };
  }

  test.each(["update audit_records set actor = 'x'", "delete from audit_records", "truncate audit_records"])(
    "the database refuses to %s",
    async (statement) => {
      await expect(sql.raw(statement).execute(gateway.db.queries)).rejects.toThrow("append-only");
    },
  );

  test.each([
    ["update audit_records set actor = 'x' where position >= 3", "altered"],
    ["update audit_records set body = '{}' where position = 3", "altered"],
    ["update audit_records set at = at + '1 ms' where position = 3", "altered"],
    ["delete from audit_records where position = 3", "missing"],
    ["delete from audit_records where position >= 3", "missing"],
  ])("verify names the first bad record after: %s", async (statement, reason) => {
    const [{ verify, tamper }, neighbour] = [await chain(), await chain()];
    expect(await verify()).toMatchObject({ ok: true, records: 5 });
    await tamper(statement);
    expect(await verify()).toMatchObject({ ok: false, records: 2, problem: { seq: 3, reason } });
    expect((await neighbour.verify()).ok).toBe(true);
  });

  test("a tail that was cut off with care shows only against an earlier head", async () => {
    const { verify, tamper } = await chain();
    const { head } = await verify();
    expect((await verify(head)).ok).toBe(true);
    await tamper("delete from audit_records where position > 3", "update audit_heads set seq = 3 where true");
    expect((await verify()).ok).toBe(true);
    expect(await verify(head)).toMatchObject({ ok: false, problem: { seq: 4, reason: "missing" } });
  });

  test("the operator's every read is in the tenant's log, and reading it one record at a time still ends", async () => {
    const { tenant, client } = await chain();
    const path = `/v1/tenants/${tenant}/audit`;
    const seen = [];
    for (let page; page !== null && seen.length < 20; ) {
      const { data, next_page } = await gateway.operator.get(path, { query: { order: "asc", limit: 1, page } });
      seen.push(...data.map(({ seq }) => seq));
      page = next_page;
    }
    expect(seen).toEqual([1, 2, 3, 4, 5]);
    expect((await gateway.operator.get(path, { query: { actor: "李雷" } })).data).toEqual([]);
    expect(await gateway.operator.get(`${path}/verify`)).toMatchObject({ ok: true, records: 11 });

    await client.get(path);
    const reads = (await client.get(path, { query: { order: "asc" } })).data.slice(5);
    expect(reads).toMatchObject([
      ...seen.map((seq) => ({ action: "audit.read", actor_type: "operator", first_seq: seq, last_seq: seq })),
      { action: "audit.read", filters: ["actor"], records: 0 },
      { action: "audit.verified", ok: true, records: 11 },
    ]);
    expect(JSON.stringify(reads)).not.toContain("李雷");
  });

  test("the operator gets nothing of a log to which the read cannot be added", async () => {
    const { tenant, tamper } = await chain();
    await tamper("update audit_heads set seq = 1 where true");
    const { status, text } = await gateway.request(gateway.operatorKey, `GET /v1/tenants/${tenant}/audit`);
    expect([status, text.includes("key.created")]).toEqual([500, false]);
  });

  test("the database refuses a second secret", async () => {
    await InstalledSecrets.open(gateway.db.queries, { secret: gateway.options.secret });
    await expect(InstalledSecrets.open(gateway.db.queries, { secret: "x".repeat(32) })).rejects.toThrow(
      "TENANTRY_SECRET is not the one",
    );
  });
});
