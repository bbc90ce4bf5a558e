import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { runProgram } from "../support/command.ts";
import {
  addUser,
  cliCommand,
  connect,
  conversation,
  decide,
  faultsIn,
  freshDatabase,
  obey,
  openSession,
  openShop,
  order,
  spawnServer,
  tempDir,
} from "../support/index.ts";

const TENANTRY_SECRET = "test-secret-0123456789abcdef0123456789";

async function tenantry(args, env) {
  const { code, out, err } = await runProgram([...cliCommand, ...args], { env, cwd: tempDir() });
  return `${code === 0 ? "ok" : "failed"}: ${out}${err}`;
}

test("an embedded install moves to PostgreSQL with its approvals, files, keys and audit chain", {
  timeout: 180_000,
}, async () => {
  const { server, client, options, model, effects } = await openShop({
    database: "embedded",
    fixture: "gated",
    script: obey,
  });
  const manager = await addUser(server, { tenant: "acme", user: "max", roles: ["manager", "admin"] });
  const { webhooks } = connect(server.url, server.operatorKey).beta.organization;
  const webhook = await webhooks.create({ url: "https://127.0.0.1/never-called", enabled_events: ["session.deleted"] });
  const session = await openSession(client, "support");
  await session.post(
    order(["write", { file_path: "发票", content: "a\0b" }], ["refund", { order: "A\0", amount: 500 }]),
  );
  const [id] = await session.waiting();
  const { head } = await manager.client.get("/v1/audit/verify");

  const file = join(tempDir(), "backup");
  expect(await tenantry(["backup", file, "--data", server.data])).toMatch(/^failed.*in use/);
  await server.kill();
  expect(await tenantry(["backup", file, "--data", server.data])).toMatch(/^ok: Saved \d+ rows and 1 blobs/);
  const text = gunzipSync(readFileSync(file)).toString();
  expect(text).not.toContain(TENANTRY_SECRET);

  const TENANTRY_DATABASE_URL = await freshDatabase();
  const restore = (from, secret = TENANTRY_SECRET) =>
    tenantry(["restore", from], { TENANTRY_DATABASE_URL, TENANTRY_SECRET: secret });
  const altered = (content) => {
    writeFileSync(`${file}.altered`, content);
    return restore(`${file}.altered`);
  };
  expect(await restore(file, "")).toMatch(/^failed.*TENANTRY_SECRET is not set/);
  expect(await restore(file, "x".repeat(32))).toMatch(/^failed.*TENANTRY_SECRET is not the one/);
  expect(await altered(readFileSync(file).subarray(0, -200))).toMatch(/^failed.*Nothing was restored/);
  expect(await altered(gzipSync(text.replace(/.*\n$/, "")))).toMatch(/^failed.*cut short/);
  expect(await altered(gzipSync(text.replace('"version":1', '"version":99')))).toMatch(/^failed.*newer Tenantry/);
  expect(await restore(file)).toMatch(/^ok: Restored/);
  expect(await restore(file)).toMatch(/^failed.*already holds data/);

  const moved = await spawnServer({
    ...options,
    databaseUrl: TENANTRY_DATABASE_URL,
    port: Number(new URL(server.url).port),
  });
  expect((await webhooks.list()).data).toMatchObject([{ id: webhook.id }]);
  await decide(manager.client, id);
  await session.nth("session.status_idle", 2);
  expect(effects()).toEqual([{ order: "A\0", amount: 500 }]);
  expect(conversation(model.requests.at(-1)).at(-1)).toBe("result: Refunded 500");
  expect(faultsIn(model.requests)).toEqual([]);
  expect(readFileSync(join(moved.data, "sessions", session.id, "files", "workspace", "发票"), "utf8")).toBe("a\0b");
  expect(await manager.client.get("/v1/audit/verify", { query: { head } })).toMatchObject({ ok: true });
  await addUser(moved, { tenant: "new" });

  // A PostgreSQL install is backed up while it runs, and fits an embedded one.
  expect(await tenantry(["backup", file], { TENANTRY_DATABASE_URL })).toMatch(/^ok/);
  expect(await tenantry(["restore", file, "--data", tempDir()], { TENANTRY_SECRET })).toMatch(
    /^ok: Restored \d+ rows and 1 blobs/,
  );
});
