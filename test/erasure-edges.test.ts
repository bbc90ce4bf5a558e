import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { toFile } from "@anthropic-ai/sdk";
import { sql } from "kysely";
import { beforeAll, describe, expect, test } from "vitest";
import { userPath } from "../src/clients/user-path.ts";
import { collectBlobs } from "../src/db/blobs/collect.ts";
import { Lease } from "../src/sessions/dispatch/lease.ts";
import { chargeLate } from "../src/sessions/spend/meter.ts";
import { advanceErasure, beginErasure } from "../src/users/erase/erase-user.ts";
import { auditConnections } from "../src/worker/process/audit-connections.ts";
import { SyncedFolder } from "../src/workspace/synced-folder.ts";
import { chargeOf } from "./support/charge.ts";
import { tablesHolding } from "./support/everything-stored.ts";
import { gatewayAlone, message, support } from "./support/gateway.ts";
import { addUser, databases, tempDir, until } from "./support/index.ts";

/** A new table goes in one of these lists, once src/users/ exports and erases what it holds of a user. */
const TABLES = {
  goWithTheirSession: [
    ...["events", "calls", "approvals", "journal", "exchanges", "mcp_listings", "handoffs"],
    ...["threads", "thread_exchanges", "recorded_requests"],
  ],
  erasedByAStep: [
    ...["sessions", "deleted_sessions", "transcripts", "transcript_entries", "teams", "api_keys", "grants", "records"],
    ...["files", "trees", "tree_entries", "blobs", "blob_data", "idempotency_keys", "model_requests", "audit_records"],
    ...["erasures", "allowance_totals", "unknown_calls", "suspensions", "memory_versions"],
  ],
  holdNothingPersonal: [
    ...["tenants", "monthly_spend", "rate_windows", "outbox", "workers", "audit_heads", "installation", "migrations"],
    ...["allowance_uses", "disabled_tools", "operator_records", "sent_notices", "package_installs"],
    ...["storage_counts", "deleted_skill_versions"],
  ],
};

describe.each(databases)("on the %s database", (database) => {
  let gateway;
  let count = 0;
  beforeAll(async () => {
    gateway = await gatewayAlone(database);
  });
  const run = async (statement: string) => (await sql.raw(statement).execute(gateway.db.queries)).rows;

  async function newTenant() {
    const tenant = `t${++count}`;
    const path = (user: string) => `/v1/tenants/${tenant}/${userPath(user)}`;
    const { client: admin, key } = await addUser(gateway, { tenant, user: "boss", roles: ["admin"] });
    return {
      ...{ tenant, admin, key, path },
      add: (user: string, roles = []) => addUser(gateway, { tenant, user, roles }),
      erase: (user: string) => admin.delete(path(user)),
      verify: () => admin.get("/v1/audit/verify"),
      audit: async (query = {}) => (await admin.get("/v1/audit", { query: { order: "asc", ...query } })).data,
      tamper: (change: string) =>
        gateway.db.transaction(async (tx) => {
          await sql`set local session_replication_role = replica`.execute(tx);
          await sql.raw(`update audit_records set ${change} and tenant_id = '${tenant}'`).execute(tx);
        }),
    };
  }

  test("every table is either erased or known to hold nothing personal", async () => {
    const tables = await run("select tablename from pg_tables where schemaname = 'tenantry'");
    expect(tables.map(({ tablename }) => tablename).sort()).toEqual(Object.values(TABLES).flat().sort());
    const cascading = await run(`select conrelid::regclass::text as name from pg_constraint
      where confdeltype = 'c' and confrelid in ('sessions'::regclass, 'calls'::regclass)`);
    expect(cascading.map(({ name }) => name)).toEqual(expect.arrayContaining(TABLES.goWithTheirSession));
  });

  test("only the operator and the tenant's own admins may export or erase", async () => {
    const [{ add, path }, other] = [await newTenant(), await newTenant()];
    const { key, client } = await add("ann");
    for (const route of [`GET ${path("ann")}/export`, `DELETE ${path("ann")}`]) {
      expect((await gateway.request(key, route)).status).toBe(403);
      expect((await gateway.request(other.key, route)).status).toBe(404);
    }
    expect((await gateway.request(gateway.operatorKey, `DELETE ${path("a\tb")}`)).status).toBe(400);
    await client.beta.sessions.list();
  });

  test("an id matches only itself, in its own tenant, and erasing it again is harmless", async () => {
    const [{ add, erase, admin, audit, verify }, other] = [await newTenant(), await newTenant()];
    const [erased, spared] = [
      ["an%", "..", "operator"],
      ["ann", "an%%", "An%", 'x","user":"an%', "-", "."],
    ];
    for (const user of [...erased, ...spared]) await (await add(user)).client.beta.sessions.create(support);
    const namesake = await other.add("an%");
    for (const user of [...erased, "an%"]) expect(await erase(user)).toMatchObject({ status: "done" });

    expect((await admin.beta.sessions.list()).data.map(({ user }) => user).reverse()).toEqual(spared);
    const minted = await audit({ action: "key.created", actor: "operator" });
    expect(minted.map(({ user, erased }) => (erased ? null : user))).toEqual(["boss", null, null, null, ...spared]);
    await namesake.client.beta.sessions.list();
    expect((await verify()).ok).toBe(true);
  });

  test("a stub cannot be changed, made or moved without the secret, and hides no earlier tampering", async () => {
    const { add, erase, verify, tamper } = await newTenant();
    for (const user of ["ann", "bob", "cy"]) await add(user);
    await tamper("at = at + '1 ms' where position = 5");
    await erase("ann");
    await erase("cy");
    expect((await verify()).problem).toEqual({ seq: 5, reason: "altered" });
    const seal = `(select seal from audit_records stub where stub.chain = audit_records.chain and position = 3)`;
    await tamper(`body = '{}', seal = ${seal} where position = 4`);
    expect((await verify()).problem).toEqual({ seq: 4, reason: "altered" });
    await tamper("actor = 'bob' where position = 3");
    expect((await verify()).problem).toEqual({ seq: 3, reason: "altered" });

    for (const statement of [
      "update audit_records set actor = 'x'",
      "update audit_records set seal = '', action = 'x'",
      "delete from audit_records",
    ]) {
      const attempt = gateway.db.transaction(async (tx) => {
        await sql`set local tenantry.erasing = 'on'`.execute(tx);
        await sql.raw(statement).execute(tx);
      });
      await expect(attempt).rejects.toThrow("append-only");
    }
  });

  test("an erasure that is forged or reopened in the database gets no stub signed", async () => {
    const { tenant, add, erase, audit } = await newTenant();
    const { id, subject } = await erase("ann");
    await add("ann");
    const sealed = gateway.options.cipher.seal(tenant, "ann");
    await run(`insert into erasures (id, tenant_id, subject, sealed_user, step)
      values ('forged', '${tenant}', '${subject}', '${sealed}', 'audit')`);
    await expect(advanceErasure(gateway.options, "forged", 1000)).rejects.toThrow("not open in the audit log");
    await run(`update erasures set step = 'audit', sealed_user = '${sealed}' where id = '${id}'`);
    await expect(advanceErasure(gateway.options, id, 1000)).rejects.toThrow("not open in the audit log");
    expect((await audit()).at(-1)).toMatchObject({ action: "key.created", user: "ann" });
  });

  test("what a worker writes after the erasure brings nothing back, and is still charged and counted", async () => {
    const { tenant, add, erase, admin, audit } = await newTenant();
    const { db, options } = gateway;
    const { id } = await (await add("zq7late")).client.beta.sessions.create(support);
    const lease = await Lease.take(db, tenant, id, "worker");
    const connection = { host: "zq7late.example", port: 443 };
    await auditConnections(options, lease).record(connection);
    const first = await db.queries.selectFrom("audit_records").selectAll().where("session_id", "=", id).execute();
    // Copies stand in for the rest of the day's thousand, past which connections are only counted.
    const copies = Array.from({ length: 999 }, (_, n) => ({ ...first[0], position: 1000 + n }));
    await db.queries.insertInto("audit_records").values(copies).execute();
    const log = auditConnections(options, lease);
    await log.record(connection);
    const others = await Lease.take(db, tenant, (await admin.beta.sessions.create(support)).id, "worker");
    const folder = new SyncedFolder({ blobs: options.blobs }, { tenant, id, session: id }, tempDir());
    writeFileSync(join(folder.path, "notes"), "zq7late");

    const erasure = await erase("zq7late");
    await chargeLate(db, lease.session, chargeOf(lease.session, 1), erasure.subject);
    await chargeLate(db, others.session, chargeOf(lease.session, 2), erasure.subject);
    await chargeLate(db, others.session, { ...chargeOf(lease.session, 4), user: "staff" }, "another subject");
    await log.close();
    await expect(folder.save(1e6, (write) => lease.write(write))).rejects.toThrow();

    expect(await run(`select pins from blobs where tenant_id = '${tenant}'`)).toEqual([{ pins: 0 }]);
    await collectBlobs(options.blobs, tenant);
    expect(await tablesHolding(run, "zq7late")).toEqual([]);
    expect(await audit({ action: "network.counted" })).toMatchObject([{ actor: erasure.id, allowed: 1 }]);
    expect((await admin.get("/v1/usage?group_by=user")).data).toMatchObject([
      { user: erasure.id, cost_usd: 3 },
      { user: "staff", cost_usd: 4 },
    ]);
  });

  test("a repeat gives the same erasure, unless the id is in use again", async () => {
    const { add, erase } = await newTenant();
    await add("zq7again");
    const first = await erase("zq7again");
    expect(await erase("zq7again")).toEqual(first);
    await add("zq7again");
    expect((await erase("zq7again")).id).not.toBe(first.id);
    expect(await tablesHolding(run, "zq7again")).toEqual([]);
  });

  test("a message of theirs that is queued in another's session goes with its attachment", async () => {
    const { tenant, add, erase } = await newTenant();
    const [{ client }, bob] = [await add("zq7staff", ["admin"]), await add("bob")];
    const { id } = await bob.client.beta.sessions.create(support);
    const attach = async (sender, text: string) => {
      const file = await sender.beta.files.upload({ file: await toFile(Buffer.from(text), "a.txt") });
      const content = [{ type: "document", source: { type: "file", file_id: file.id } }];
      await sender.beta.sessions.events.send(id, { events: [{ type: "user.message", content }] });
      return file.id;
    };
    const [kept] = [await attach(bob.client, "Bob's."), await attach(client, "The staff's.")];
    await erase("zq7staff");
    const left = await run(
      `select path from tree_entries where tenant_id = '${tenant}' and tree_id like '% attachments'`,
    );
    expect(left).toEqual([{ path: expect.stringContaining(kept) }]);
  });

  test("an upload that was in flight is refused", async () => {
    const { tenant, add, erase } = await newTenant();
    const { key } = await add("zq7slow");
    const { readable, writable } = new TransformStream();
    const headers = { "x-api-key": key, "content-type": "multipart/form-data; boundary=b" };
    const answer = fetch(`${gateway.url}/v1/files`, { method: "POST", headers, body: readable, duplex: "half" });
    const body = writable.getWriter();
    await body.write(Buffer.from('--b\r\ncontent-disposition: form-data; name="file"; filename="a"\r\n\r\n'));
    await body.write(randomBytes(9 * 2 ** 20));
    const pins = () => run(`select pins from blobs where tenant_id = '${tenant}' and pins > 0`);
    await until(async () => (await pins()).length > 0);
    await erase("zq7slow");
    await body.write(Buffer.from("\r\n--b--\r\n"));
    await body.close();
    expect((await answer).status).toBe(409);
    expect([await tablesHolding(run, "zq7slow"), await pins()]).toEqual([[], []]);
  });

  test("while it is pending nothing is written in the user's name, and what slips in is erased too", async () => {
    const { tenant, add, key, path, admin } = await newTenant();
    const { db, options, request, operatorKey } = gateway;
    const user = "zq7busy";
    const { client } = await add(user, ["admin"]);
    const { id: others } = await admin.beta.sessions.create(support);
    await client.beta.sessions.events.send(others, { events: [message("Queued, with no worker")] });
    const entry = { tenant, action: "user.erasure_started", actor: "boss" };
    const id = await db.transaction((tx) => beginErasure(tx, options, { tenant, user }, entry));
    expect(await tablesHolding(run, user)).not.toContain("erasures");

    await until(
      async () => (await request(key, "POST /v1/sessions", support, { "tenantry-user": user })).status === 409,
    );
    expect((await request(key, `GET ${path(user)}/export`)).status).toBe(409);
    expect((await request(operatorKey, `DELETE /v1/tenants/${tenant}`)).status).toBe(409);
    const step = async () => (await run(`select step from erasures where id = '${id}'`))[0].step;
    while ((await step()) !== "id") await advanceErasure(options, id, -1);
    await add(user);

    expect((await request(key, `DELETE ${path(user)}`)).body).toMatchObject({ id, status: "done" });
    expect(await tablesHolding(run, user)).toEqual([]);
    expect(await admin.beta.sessions.retrieve(others)).toMatchObject({ status: "idle" });
    expect((await request(key, "POST /v1/sessions", support, { "tenantry-user": user })).status).toBe(200);
  });

  test("an export has a large file whole and a credential without its secret, and the erasure takes both", async () => {
    const { tenant, add, admin, path, erase } = await newTenant();
    const { client } = await add("ann");
    const bytes = randomBytes(2 * 2 ** 20 + 1000);
    await client.beta.files.upload({ file: new File([bytes], "a.bin") });
    const { id } = await client.beta.sessions.create(support);
    await gateway.append(id, Array(600).fill({ body: message("x\0") }));
    await run(`update sessions set computed = '{"system":"For Ann","mcp":"sealed"}' where id = '${id}'`);
    await run(`insert into records (id, tenant_id, kind, user_id, body, secret)
      values ('own', '${tenant}', 'credential', 'ann', '{"url":"https://crm.example"}', 'sealed')`);

    const held = await admin.get(`${path("ann")}/export`);
    expect(Buffer.from(held.uploads[0].content, held.uploads[0].encoding).equals(bytes)).toBe(true);
    expect(held.sessions[0].events.map(({ seq }) => seq)).toEqual(Array.from({ length: 600 }, (_, n) => n + 1));
    expect(held).toMatchObject({
      credentials: [{ body: { url: "https://crm.example" } }],
      sessions: [{ computed: { system: "For Ann" } }],
    });
    expect(JSON.stringify(held)).not.toContain('"sealed"');
    await erase("ann");
    for (const table of ["records", "blobs"])
      expect(await run(`select from ${table} where tenant_id = '${tenant}'`), table).toEqual([]);
  });

  test("an export whose file cannot be read is cut off, and never looks whole", async () => {
    const { tenant, add, admin, path } = await newTenant();
    await (await add("ann")).client.beta.files.upload({ file: new File(["Lost"], "a.txt") });
    await run(`delete from blobs where tenant_id = '${tenant}'`);
    await expect(admin.get(`${path("ann")}/export`)).rejects.toThrow();
  });
});
