import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { sql } from "kysely";
import pg from "pg";
import { expect, test } from "vitest";
import { findRoute } from "../../src/db/connecting/route.ts";
import { notify } from "../../src/db/notices.ts";
import { openDatabase } from "../../src/db/open-database.ts";
import { isOutage } from "../../src/db/outage.ts";
import { createHandler } from "../../src/index.ts";
import { runProgram } from "../support/command.ts";
import {
  addUser,
  cliCommand,
  defer,
  freshDatabase,
  obey,
  openSession,
  openShop,
  order,
  query,
  startPostgres,
  tempDir,
  until,
} from "../support/index.ts";
import { bareRole, confinedRole, startPgBouncer } from "../support/pgbouncer.ts";
import { startTlsPostgres } from "../support/tls-postgres.ts";

const TENANTRY_SECRET = "test-secret-0123456789abcdef0123456789";

const behindPooler = async (url) => ({
  TENANTRY_DATABASE_URL: await startPgBouncer(url, {
    pool_mode: "transaction",
    default_pool_size: 2,
    server_round_robin: 1,
  }),
  TENANTRY_DATABASE_DIRECT_URL: url,
});

async function tenantry(args, env) {
  const { out, err } = await runProgram([...cliCommand, ...args], { env: { TENANTRY_SECRET, ...env } });
  return out + err;
}

test("a server over TLS is backed up, restored behind a pooler for a role with only its schemas, and backed up there", {
  timeout: 180_000,
}, async () => {
  const { url, ca } = await startTlsPostgres();
  const databaseUrl = `${url}?sslmode=require&sslrootcert=${ca}`;
  const { client, server } = await openShop({ fixture: "gated", script: obey, databaseUrl });
  const session = await openSession(client, "support");
  await session.post(order(["write", { file_path: "note", content: "a" }], ["refund", { order: "A", amount: 500 }]));
  await session.waiting();
  expect(server.output()).not.toMatch(/Warning/);
  const file = join(tempDir(), "backup");
  const saved = await tenantry(["backup", file], { TENANTRY_DATABASE_URL: databaseUrl });
  expect(saved).toMatch(/^Saved \d+ rows and 1 blobs/);

  expect(await tenantry(["restore", file], { TENANTRY_DATABASE_URL: (await bareRole()).url })).toContain(
    "create schema tenantry_jobs authorization",
  );
  const env = await behindPooler((await confinedRole()).url);
  expect(await tenantry(["restore", file], env)).toMatch(/^Restored \d+ rows and 1 blobs/);
  expect(await tenantry(["backup", file], { ...env, TENANTRY_DATABASE_DIRECT_URL: "" })).toContain(
    "set TENANTRY_DATABASE_DIRECT_URL",
  );
  expect(await tenantry(["backup", file], env)).toBe(saved);
});

test("createHandler works behind a pooler in transaction mode, and asks for the direct URL", async () => {
  const env = {
    ...(await behindPooler((await confinedRole()).url)),
    TENANTRY_SECRET,
    TENANTRY_OPERATOR_KEY: TENANTRY_SECRET,
    TENANTRY_LOG_LEVEL: "warn",
  };
  const open = (more = {}) =>
    createHandler(
      { agents: { support: { model: "claude-sonnet-5-6" } } },
      { role: "gateway", data: tempDir(), env: { ...env, ...more } },
    );
  await expect(open({ TENANTRY_DATABASE_DIRECT_URL: "" })).rejects.toThrow("set TENANTRY_DATABASE_DIRECT_URL");
  const handler = await open();
  defer(handler.close);
  const server = createServer(handler.listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => server.close().closeAllConnections());
  const { client } = await addUser({ url: `http://127.0.0.1:${server.address().port}`, operatorKey: TENANTRY_SECRET });
  expect((await openSession(client, "support")).id).toMatch(/^sesn_/);
});

test("behind a pooler in transaction mode, a process that freezes in a transaction loses its locks", async () => {
  const directUrl = await freshDatabase();
  const { TENANTRY_DATABASE_URL: url } = await behindPooler(directUrl);
  const db = await openDatabase({ url, directUrl, dataFolder: tempDir(), report: () => {} });
  defer(db.close);
  let takenOver = false;
  const frozen = db.transaction(async (tx) => {
    await sql`lock table workers`.execute(tx);
    await query(directUrl, "select from tenantry.workers");
    takenOver = true;
    await sql`select`.execute(tx);
  });
  await expect(frozen).rejects.toSatisfy(isOutage);
  expect(takenOver).toBe(true);
  expect((await sql`select from workers`.execute(db.queries)).rows).toEqual([]);
});

test("a pool in session mode that is full fails the start, and says so", async () => {
  const pooled = await startPgBouncer(await freshDatabase(), { pool_mode: "session", default_pool_size: 1 });
  const other = new pg.Client(pooled).on("error", () => {});
  await other.connect();
  defer(() => other.end());
  await other.query("select");
  await expect(findRoute(pooled, undefined)).rejects.toThrow("Make its pool larger");
});

test.each(["session", "transaction"])(
  "queries and notices come back after PostgreSQL restarts behind a pooler in %s mode",
  async (pool_mode) => {
    const postgres = await startPostgres();
    const url = await startPgBouncer(postgres.url, { pool_mode, server_login_retry: 1 });
    const directUrl = pool_mode === "transaction" ? postgres.url : undefined;
    const db = await openDatabase({ url, directUrl, dataFolder: tempDir(), report: () => {} });
    defer(db.close);
    const heard = [];
    db.listen("topic", (data) => heard.push(data));
    const cut = sql`select pg_sleep(${60}) as cut`.execute(db.queries).catch((error) => error);
    await until(
      async () => (await query(postgres.url, "select from pg_stat_activity where wait_event = 'PgSleep'")).length,
    );
    await postgres.restart();
    expect(await cut).toSatisfy(isOutage);
    await until(async () => {
      await notify(db.queries, "topic", "back").catch((error) => expect(error).toSatisfy(isOutage));
      return heard.includes("back");
    });
    expect((await sql`select from workers`.execute(db.queries)).rows).toEqual([]);
  },
);
