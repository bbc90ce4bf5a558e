import { join } from "node:path";
import { expect, test } from "vitest";
import { runProgram } from "../support/command.ts";
import { filesHolding } from "../support/everything-stored.ts";
import {
  addUser,
  cliCommand,
  connect,
  decide,
  faultsIn,
  freshDatabase,
  inProcess,
  obey,
  openRunner,
  openShop,
  order,
  query,
  say,
  spawnServer,
  tempDir,
  toTurn,
  until,
} from "../support/index.ts";
import { attach, contentsOf, everyItem, newStore, versionsOf } from "../support/memory.ts";
import { stagedHost } from "../support/staged-host.ts";
import { asleep } from "../support/watch-server.ts";

const adminOf = async (server) => (await addUser(server, { tenant: "acme", user: "boss", roles: ["admin"] })).client;

test("a write survives a kill in the middle of its turn, on another worker, which goes by its own config", async () => {
  const shop = await openShop({ fixture: "memory", script: obey });
  const admin = await adminOf(shop.server);
  const session = await openRunner(shop.client, "assistant");
  await session.post(
    order(["bash", { command: "echo learned > /mnt/memory/notes/a" }], ["bash", { command: "sleep 60" }]),
  );
  await session.nth("agent.tool_result");
  await shop.server.kill("SIGKILL");

  const port = Number(new URL(shop.server.url).port);
  await spawnServer({ ...shop.options, port, env: { ...shop.options.env, NOTES_ACCESS: "read_only" } });
  const [store] = (await admin.beta.memoryStores.list({ user: "ann" })).data;
  expect(await versionsOf(admin, store)).toMatchObject([
    { content: "learned\n", created_by: { session_id: session.id } },
  ]);
  await session.nth("session.status_idle");
  expect(await session.sh("cat /mnt/memory/notes/*; touch /mnt/memory/notes/b")).toMatch(/learned\n[^\n]*Read-only/);
});

test("stores move to another database by backup, and go with their tenant", { timeout: 180_000 }, async () => {
  const { server, options } = await openShop({ database: "embedded", fixture: "memory", script: obey });
  const before = await adminOf(server);
  const store = await newStore(before, "s", { "/发票": "a\0b" });
  const versions = await versionsOf(before, store);
  await server.kill();

  const [file, databaseUrl] = [join(tempDir(), "backup"), await freshDatabase()];
  const env = { TENANTRY_SECRET: "test-secret-0123456789abcdef0123456789" };
  const tenantry = (args, more = {}) =>
    runProgram([...cliCommand, ...args], { env: { ...env, ...more }, cwd: tempDir() });
  expect(await tenantry(["backup", file, "--data", server.data])).toMatchObject({ code: 0 });
  expect(await tenantry(["restore", file], { TENANTRY_DATABASE_URL: databaseUrl })).toMatchObject({ code: 0 });

  const moved = await spawnServer({ ...options, databaseUrl });
  const admin = await adminOf(moved);
  const session = await openRunner(admin, "assistant", { resources: [attach(store)] });
  await session.sh("echo more >> /mnt/memory/s/发票");
  expect(await versionsOf(admin, store)).toMatchObject([...versions, { content: "a\0bmore\n" }]);
  await connect(moved.url, moved.operatorKey).delete("/v1/tenants/acme");
  expect(await query(databaseUrl, "select from tenantry.memory_versions")).toEqual([]);
});

test("an agent can fill a store in one call, and a later session gets all of it", { timeout: 180_000 }, async () => {
  const { server } = await openShop({ fixture: "memory", script: obey });
  const admin = await adminOf(server);
  const store = await newStore(admin, "s");
  const open = () => openRunner(admin, "assistant", { resources: [attach(store)] });
  const first = await open();
  const many = await first.turn(["bash", { command: "for n in $(seq 2012); do echo $n > /mnt/memory/s/$n; done" }]);
  expect(many.error).toMatch(/limit of 2000 memories.*2 more changes/s);
  expect(await everyItem(admin.beta.memoryStores.memories.list(store.id, { limit: 100 }))).toHaveLength(2000);
  expect(await (await open()).sh("cat /mnt/memory/s/* | wc -l")).toBe("2000");

  const command = "rm /mnt/memory/s/*; for n in $(seq 330); do yes $n | head -c 102400 > /mnt/memory/s/big$n; done";
  expect((await first.turn(["bash", { command }])).error).toContain("32 MiB");
  expect(Object.keys(await contentsOf(admin, store))).toHaveLength(327);
  expect(await first.sh("ls unsaved-memory-*/*big* | wc -l")).toBe("3");
});

test("redacted text leaves the embedded database's own files by the next start", { timeout: 180_000 }, async () => {
  const { server } = await openShop({ database: "embedded", fixture: "memory", script: obey });
  const admin = await adminOf(server);
  const store = await newStore(admin, "s", { "/a": "swordfish" });
  const [{ id, memory_id }] = await versionsOf(admin, store);
  await admin.beta.memoryStores.memories.delete(memory_id, { memory_store_id: store.id });
  await admin.beta.memoryStores.memoryVersions.redact(id, { memory_store_id: store.id });
  await server.kill();
  expect(filesHolding(server.data, "swordfish")).not.toEqual([]);
  await server.restart();
  await until(() => filesHolding(server.data, "swordfish").length === 0);
});

test("an edit that waits for approval with no process lands on a fresh copy, and the conversation is unbroken", async () => {
  const builtins = { bash: "allow", write: "allow", edit: "ask" };
  const server = await inProcess({ agents: { a: { model: "claude-sonnet-5-6", builtins, sleepAfter: "100ms" } } });
  server.model.script(obey);
  const admin = await adminOf(server);
  const store = await newStore(admin, "s");
  const session = await openRunner(admin, "a", { resources: [attach(store)] });
  const file_path = "/mnt/memory/s/a";
  await session.post(
    order(
      ["write", { file_path, content: "tea" }],
      ["bash", { command: "ln -s a /mnt/memory/s/refused" }],
      ["edit", { file_path, old_string: "tea", new_string: "coffee" }],
    ),
  );
  const [id] = await session.waiting();
  await asleep(server.databaseUrl, session.id);
  await decide(admin, id);
  await session.nth("session.status_idle", 2);
  expect(await contentsOf(admin, store)).toEqual({ "/a": "coffee" });
  expect(JSON.stringify(server.model.requests.at(-1).messages)).toContain("It is a link");
  expect(await session.sh("readlink unsaved-memory-*/*")).toBe("a");
  expect(faultsIn(server.model.requests)).toEqual([]);
});

test("a tenant's read-only store is not opened to older sessions when the config gives its name to each user's own", async () => {
  const config = (notes) => ({
    agents: { a: { model: "claude-sonnet-5-6", builtins: { bash: "allow" }, memoryStores: { notes } } },
  });
  const before = await inProcess(config({ per: "tenant", access: "read_only" }));
  const admin = await adminOf(before);
  const { id } = await admin.beta.sessions.create({ agent: "a", environment_id: "default" });
  await before.close();

  const server = await inProcess(config({ per: "user" }), { TENANTRY_DATABASE_URL: before.databaseUrl });
  server.model.script([
    { calls: [{ tool: "bash", input: { command: "echo private > /mnt/memory/notes/a" } }] },
    "Done.",
  ]);
  const client = admin.withOptions({ baseURL: server.url });
  const { calls } = toTurn(await say(client, id, "Go on."));
  const [store] = (await client.beta.memoryStores.list()).data;
  expect(await contentsOf(client, store)).toEqual({});
  expect(calls).toMatchObject([{ isError: true }]);
});

test("a process that works in a store's folder goes on while others write to the store", async () => {
  const server = await inProcess({ agents: { a: { model: "claude-sonnet-5-6", builtins: { bash: "allow" } } } });
  server.model.script(obey);
  const admin = await adminOf(server);
  const store = await newStore(admin, "s");
  const session = await openRunner(admin, "a", { resources: [attach(store)] });
  await session.sh(
    "cd /mnt/memory/s; mkdir w; (while echo 1 > w/t && rm w/t; do :; done >/dev/null 2>&1 & echo $! > /tmp/pid)",
  );
  for (let n = 0; n < 30; n++) {
    await admin.beta.memoryStores.memories.create(store.id, { path: `/${n}`, content: "there" });
    expect(await session.sh(`kill -0 $(cat /tmp/pid) && cat /mnt/memory/s/${n}`)).toBe("there");
  }
});

test("a server that is not root sets aside what lies in a read-only folder", async () => {
  const host = stagedHost("an ordinary user");
  const { server } = await openShop({
    config: `${host.inside.app}/test/fixtures/memory.config.mjs`,
    data: host.inside.data,
    program: host.program,
    script: obey,
  });
  const admin = await adminOf(server);
  const tools = [{ type: "agent_toolset_20260401" }];
  const agent = await admin.beta.agents.create({ name: "A", model: "claude-sonnet-5-6", tools });
  const session = await openRunner(admin, agent.id, { resources: [attach(await newStore(admin, "s"))] });
  const turn = await session.turn(
    ["write", { file_path: "/tmp/text", content: "kept" }],
    [
      "bash",
      { command: "(cd /mnt/memory/s; mkdir d; cp /tmp/text d; printf '\\377' > d/binary; chmod a-w d /workspace)" },
    ],
    ["bash", { command: "cat /mnt/memory/s/d/*; ls unsaved-memory-*" }],
  );
  expect(turn.calls.at(-1).result).toBe("kept1-binary");
  expect(turn.error).toContain("not UTF-8");
});
