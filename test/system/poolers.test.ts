// A real PgBouncer with its default settings, in front of a role that cannot create schemas.
import { sql } from "kysely";
import pg from "pg";
import { expect, test } from "vitest";
import { findRoute } from "../../src/db/connecting/route.ts";
import { openDatabase } from "../../src/db/open-database.ts";
import { connectPostgres } from "../../src/db/postgres.ts";
import { postgresSessionStore } from "../../src/session-store.ts";
import { openFleet } from "../support/fleet.ts";
import {
  addUser,
  decide,
  defer,
  freshDatabase,
  obey,
  openSession,
  openShop,
  order,
  query,
  tempDir,
  until,
} from "../support/index.ts";
import { bareRole, confinedRole, startPgBouncer } from "../support/pgbouncer.ts";

async function open(url, directUrl = undefined) {
  const db = await openDatabase({ url, directUrl, dataFolder: tempDir(), report: () => {} });
  defer(db.close);
  return db;
}

async function client(url) {
  const opened = new pg.Client(url).on("error", () => {});
  await opened.connect();
  defer(() => opened.end());
  return opened;
}

/** What the pooler's other clients find in each of its connections to PostgreSQL. */
async function leftIn(pooled, size) {
  const clients = await Promise.all(Array.from({ length: size }, () => client(pooled)));
  for (const each of clients) await each.query("begin");
  const found = [];
  for (const each of clients) {
    const { rows } = await each.query(`select name from pg_settings
      where source = 'session' and name not in ('application_name', 'client_encoding')
      union all select name from pg_prepared_statements union all select pg_listening_channels()
      union all select locktype from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()`);
    found.push(...rows.map(({ name }) => name));
  }
  for (const each of clients) await each.query("commit");
  return found;
}

async function approveRefund({ client, server, effects }) {
  const session = await openSession(client, "support");
  const seen = await session.watch();
  await session.post(order(["refund", { order: "A1", amount: 500 }]));
  const [id] = await session.waiting();
  expect(effects()).toEqual([]);
  await decide((await addUser(server, { tenant: "acme", user: "max", roles: ["manager"] })).client, id);
  await until(() => seen.some(({ type, content }) => type === "agent.message" && content[0].text === "Done."));
  expect(effects()).toEqual([{ order: "A1", amount: 500 }]);
}

test("a gateway and a worker share two connections in transaction mode through an approval and a stream, and leave nothing in them", async () => {
  const { url } = await confinedRole();
  const pooled = await startPgBouncer(url, { pool_mode: "transaction", default_pool_size: 2, server_round_robin: 1 });
  const env = { TENANTRY_DATABASE_DIRECT_URL: url };
  await approveRefund(await openFleet({ workers: 1, fixture: "gated", script: obey, databaseUrl: pooled, env }));
  expect(await leftIn(pooled, 2)).toEqual([]);
});

test("a server in session mode needs no direct URL", async () => {
  const databaseUrl = await startPgBouncer((await confinedRole()).url, { pool_mode: "session" });
  await approveRefund(await openShop({ fixture: "gated", script: obey, databaseUrl }));
});

test.each(["none", "session", "transaction"])(
  "with the pooling %s, notices arrive, transactions time out when idle, and only a session of its own prepares statements",
  async (mode) => {
    const { url } = await confinedRole();
    const given = mode === "none" ? url : await startPgBouncer(url, { pool_mode: mode });
    const db = await open(given, mode === "transaction" ? url : undefined);
    const heard = [];
    db.listen("topic", (data) => heard.push(data));
    await sql`select pg_notify('tenantry', ${"topic hello"})`.execute(db.queries);
    await until(() => heard.includes("hello"));

    const state = sql`select current_setting('idle_in_transaction_session_timeout') as timeout,
      exists (select from pg_prepared_statements) as prepared, (select count(*) from tenants where id <> ${""}) as tenants`;
    const expected = [{ timeout: "10s", prepared: mode !== "transaction", tenants: 0 }];
    expect((await db.transaction((tx) => state.execute(tx))).rows).toEqual(expected);

    await sql`create table late (n int unique deferrable initially deferred)`.execute(db.queries);
    const failsAtCommit = sql`insert into late values (${1}), (${1})`;
    await expect(failsAtCommit.execute(db.queries)).rejects.toThrow("duplicate key");
    await expect(db.transaction((tx) => failsAtCommit.execute(tx))).rejects.toThrow("duplicate key");
    await expect(sql`select 1 / ${0}::int`.execute(db.queries)).rejects.toThrow("division by zero");
    expect((await state.execute(db.queries)).rows).toEqual(expected);
    expect((await sql`select from late`.execute(db.queries)).rows).toEqual([]);
  },
);

test("a URL's own timeout for idle transactions is kept", async () => {
  const url = `${await freshDatabase()}?idle_in_transaction_session_timeout=60000`;
  const { queries, close } = connectPostgres(url, () => {});
  defer(close);
  const { rows } = await sql`show idle_in_transaction_session_timeout`.execute(queries);
  expect(rows).toEqual([{ idle_in_transaction_session_timeout: "1min" }]);
});

test.each([0, 1])(
  "transaction mode with no direct URL is refused every time, quiet or busy, with server_round_robin = %i",
  async (server_round_robin) => {
    const pooled = await startPgBouncer(await freshDatabase(), {
      pool_mode: "transaction",
      default_pool_size: 4,
      server_round_robin,
    });
    const refusal = /pooler in transaction mode.*set TENANTRY_DATABASE_DIRECT_URL/;
    await expect(open(pooled)).rejects.toThrow(refusal);
    expect(await leftIn(pooled, 4)).toEqual([]);
    await expect(open(pooled)).rejects.toThrow(refusal);

    let busy = true;
    const others = [1, 2].map(async () => {
      for (const other = await client(pooled); busy; ) await other.query("select pg_sleep(random() / 500)");
    });
    const outcomes = [];
    for (let n = 0; n < 10; n++) outcomes.push(await findRoute(pooled, undefined).catch(({ message }) => message));
    busy = false;
    await Promise.all(others);
    expect(outcomes).toEqual(Array(10).fill(expect.stringMatching(refusal)));
  },
);

test("a direct URL that names another database or the pooler is refused, as are statement mode and startup options", async () => {
  const [url, other] = [await freshDatabase(), await freshDatabase()];
  const pooled = await startPgBouncer(url, { pool_mode: "transaction" });
  await expect(open(pooled, other)).rejects.toThrow("TENANTRY_DATABASE_DIRECT_URL names another database");
  await expect(open(pooled, pooled)).rejects.toThrow("TENANTRY_DATABASE_DIRECT_URL names a pooler in transaction mode");
  await expect(open(pooled, `${url}_typo`)).rejects.toThrow(/does not exist\. Check TENANTRY_DATABASE_DIRECT_URL/);
  await expect(open(`${pooled}?options=-c%20jit=off`, url)).rejects.toThrow("set it with ALTER ROLE");
  await expect(open(await startPgBouncer(url, { pool_mode: "statement" }), url)).rejects.toThrow(
    "a pool in session or transaction mode",
  );
  expect(await query(url, "select from pg_namespace where nspname like 'tenantry%'")).toEqual([]);
});

test("the session store works in transaction mode with no direct URL", async () => {
  const { url } = await confinedRole();
  const pooled = await startPgBouncer(url, { pool_mode: "transaction", default_pool_size: 2, server_round_robin: 1 });
  const store = await postgresSessionStore(pooled);
  defer(store.close);
  const keys = ["a", "b", "c", "d"].map((sessionId) => ({ projectKey: "shop", sessionId }));
  await Promise.all(keys.map((key) => store.append(key, [{ type: "user", uuid: key.sessionId }])));
  expect(await Promise.all(keys.map(store.load))).toEqual(
    keys.map(({ sessionId }) => [{ type: "user", uuid: sessionId }]),
  );
  expect(await leftIn(pooled, 2)).toEqual([]);
});

test("a role that lacks a schema, or the right to use one, is given the SQL that lets it start", async () => {
  const { url, admin, role } = await bareRole();
  await expect(postgresSessionStore(url)).rejects.toThrow(new RegExp(`create schema tenantry authorization ${role};$`));
  await query(admin, "create schema tenantry");
  const { message } = await open(url).catch((error) => error);
  const statements = message.split("\n  ").slice(1);
  expect(statements).toEqual([
    `grant usage, create on schema tenantry to ${role};`,
    `create schema tenantry_jobs authorization ${role};`,
  ]);
  await query(admin, statements.join(""));
  await open(url);
});
