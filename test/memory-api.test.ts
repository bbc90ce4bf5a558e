import { createHash } from "node:crypto";
import { sql } from "kysely";
import OldClient from "old-client";
import { beforeAll, expect, test } from "vitest";
import { deleteExpiredVersions } from "../src/workspace/memory/change-store.ts";
import { tablesHolding } from "./support/everything-stored.ts";
import { gatewayAlone, message, support } from "./support/gateway.ts";
import { addUser } from "./support/index.ts";
import { attach, contentsOf, everyItem, newStore, versionsOf } from "./support/memory.ts";

let gateway;
let admin;
let stores;
let tenants = 0;
beforeAll(async () => {
  gateway = await gatewayAlone("embedded");
  admin = await addUser(gateway, { tenant: "acme", user: "boss", roles: ["admin"] });
  stores = admin.client.beta.memoryStores;
});

const run = async (statement: string) => (await sql.raw(statement).execute(gateway.db.queries)).rows;
const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");
const refusal = (status: number, error: object) => ({ status, error: { error } });
const saying = (words: string) => ({ message: expect.stringContaining(words) });
const newAdmin = () => addUser(gateway, { tenant: `t${++tenants}`, user: "boss", roles: ["admin"] });
const actingFor = (user: string) => admin.client.withOptions({ defaultHeaders: { "tenantry-user": user } });

test.each(["current", "older"])("the %s client takes a store and a memory through their lives", async (which) => {
  const { key, client: current } = await newAdmin();
  const client = which === "older" ? new OldClient({ baseURL: gateway.url, apiKey: key, authToken: null }) : current;
  const stores = client.beta.memoryStores;
  const { memories, memoryVersions } = stores;
  const store = await stores.create({ name: "Préférences", metadata: { a: "1", b: "2" } });
  expect(store).toMatchObject({ type: "memory_store", description: "", archived_at: null });
  expect(await stores.update(store.id, { description: "Tastes", name: null, metadata: { a: null } })).toMatchObject({
    name: "Préférences",
    description: "Tastes",
    metadata: { b: "2" },
  });

  const [inStore, content] = [{ memory_store_id: store.id }, "\uFEFFtea\r\n\0茶 😀"];
  const made = await memories.create(store.id, { path: "/好み/drinks.md", content });
  expect(made).toMatchObject({ content: null, content_sha256: sha256(content), content_size_bytes: 17 });
  expect(await memories.retrieve(made.id, inStore)).toEqual({ ...made, content });
  const moved = await memories.update(made.id, { ...inStore, path: "/drinks.md", view: "full" });
  expect(moved).toMatchObject({ id: made.id, content, path: "/drinks.md", created_at: made.created_at });
  expect(await memories.update(made.id, { ...inStore, content, view: "full" })).toEqual(moved);
  expect(await memories.delete(made.id, inStore)).toEqual({ id: made.id, type: "memory_deleted" });
  await expect(memories.retrieve(made.id, inStore)).rejects.toMatchObject({ status: 404 });

  const [{ id: api_key_id }] = (await current.get(`/v1/tenants/t${tenants}/keys`)).data;
  expect(await versionsOf(client, store, { memory_id: made.id, api_key_id })).toMatchObject([
    { id: made.memory_version_id, operation: "created", content, created_by: { type: "api_actor", api_key_id } },
    { id: moved.memory_version_id, operation: "modified", path: "/drinks.md", redacted_by: null },
    { operation: "deleted", path: "/drinks.md", content: null, content_sha256: null, content_size_bytes: null },
  ]);
  for (const filter of [
    ...[{ session_id: "sesn_1" }, { api_key_id: "other" }, { service_account_id: "svac_1" }, { memory_id: "mem_1" }],
    { "created_at[lte]": "2020-01-01T00:00:00Z" },
  ])
    expect(await versionsOf(client, store, filter)).toEqual([]);
  expect((await memoryVersions.list(store.id, { operation: "created" })).data).toMatchObject([{ content: null }]);
  expect((await memoryVersions.retrieve(made.memory_version_id, inStore)).content).toBe(content);
  expect((await memoryVersions.redact(made.memory_version_id, inStore)).path).toBeNull();

  await stores.archive(store.id);
  expect([(await stores.list()).data.length, (await stores.list({ include_archived: true })).data.length]).toEqual([
    0, 1,
  ]);
  expect(await stores.delete(store.id)).toEqual({ id: store.id, type: "memory_store_deleted" });
  expect(await run(`select from memory_versions where store_id = '${store.id}'`)).toEqual([]);
});

test("a precondition that fails changes nothing, and of two writers with the same one only one succeeds", async () => {
  const store = await newStore(admin.client, "s");
  const { id } = await stores.memories.create(store.id, { path: "/a", content: "0" });
  const inStore = { memory_store_id: store.id };
  const precondition = { type: "content_sha256", content_sha256: sha256("0") };
  const update = (content: string) => stores.memories.update(id, { ...inStore, content, precondition });
  const failed = refusal(409, { type: "memory_precondition_failed_error" });
  const both = await Promise.allSettled([update("1"), update("2")]);
  expect(both.filter(({ status }) => status === "rejected")).toMatchObject([{ reason: failed }]);
  const { "/a": winner } = await contentsOf(admin.client, store);
  await update(winner);

  const remove = (hash: string) => stores.memories.delete(id, { ...inStore, expected_content_sha256: hash });
  await expect(remove(sha256("0"))).rejects.toMatchObject(failed);
  await expect(remove("abc")).rejects.toMatchObject({ status: 400 });
  expect(await versionsOf(admin.client, store)).toHaveLength(2);
  await remove(sha256(winner).toUpperCase());
});

test("a path that is taken, or overlaps one, names the memory in the way", async () => {
  const store = await newStore(admin.client, "s", { "/notes-old": "", "/Notes": "" });
  const { id } = await stores.memories.create(store.id, { path: "/notes/todo.md", content: "" });
  for (const path of ["/notes/todo.md", "/notes", "/notes/todo.md/more"]) {
    await expect(stores.memories.create(store.id, { path, content: "x" })).rejects.toMatchObject(
      refusal(409, {
        type: "memory_path_conflict_error",
        conflicting_memory_id: id,
        conflicting_path: "/notes/todo.md",
      }),
    );
  }
  const move = (path: string) => stores.memories.update(id, { memory_store_id: store.id, path });
  await expect(move("/Notes")).rejects.toMatchObject(refusal(409, { conflicting_path: "/Notes" }));
  await expect(move("notes")).rejects.toMatchObject(refusal(400, saying('start with "/"')));
  expect((await move("/notes")).id).toBe(id);
});

test("a list takes a prefix and a depth, and pages through memories and folders alike", async () => {
  const paths = [
    "/a-b",
    "/a/b/c",
    "/a/b/d",
    "/a/x",
    "/a0",
    "/é%_/x",
    "/😀",
    ...Array.from({ length: 21 }, (_, n) => `/z/${n}`),
  ];
  const store = await newStore(admin.client, "s", Object.fromEntries(paths.map((path) => [path, path])));
  const list = async (query) =>
    (await everyItem(stores.memories.list(store.id, { limit: 2, ...query }))).map(({ type, path }) =>
      type === "memory" ? path : [path],
    );
  expect((await list({ limit: 9 })).sort()).toEqual(paths.toSorted());
  expect(await list({ depth: 1 })).toEqual(["/a-b", ["/a/"], "/a0", ["/z/"], ["/é%_/"], "/😀"]);
  expect(await list({ path_prefix: "/a/", depth: 1, order_by: "path" })).toEqual([["/a/b/"], "/a/x"]);
  expect(await list({ path_prefix: "/e\u0301%_/" })).toEqual(["/é%_/x"]);
  expect(await list({ path_prefix: "/%/" })).toEqual([]);
  for (const each of [stores.memories, stores.memoryVersions])
    expect((await each.list(store.id, { view: "full", limit: 100 })).data).toHaveLength(20);
  for (const query of [{ depth: 2 }, { path_prefix: "/a" }, { page: "page_a1" }, { view: "all" }])
    await expect(stores.memories.list(store.id, query)).rejects.toMatchObject({ status: 400 });
});

test("redaction leaves the text and the path in no table, and the audit log never has them", async () => {
  const store = await newStore(admin.client, "s");
  const inStore = { memory_store_id: store.id };
  const secret = { path: "/hunter2.md", content: "swordfish", view: "full" };
  const made = await stores.memories.create(store.id, secret, { headers: { "idempotency-key": "one" } });
  const redact = () => stores.memoryVersions.redact(made.memory_version_id, inStore);
  const holding = () => tablesHolding(run, "hunter2", "swordfish", sha256("swordfish"));
  await expect(redact()).rejects.toMatchObject(refusal(409, { type: "conflict_error", ...saying("current version") }));
  await stores.memories.update(made.id, { ...inStore, path: "/password.md", content: "Ask IT." });
  expect(await holding()).toEqual(["idempotency_keys", "memory_versions"]);

  const redacted = await redact();
  expect(redacted).toMatchObject({
    content_sha256: null,
    content_size_bytes: null,
    redacted_by: { type: "api_actor" },
  });
  expect([await redact(), await holding()]).toEqual([redacted, []]);
  const { data } = await admin.client.get("/v1/audit", { query: { limit: 4 } });
  expect(data.map(({ action }) => action)).toEqual([
    ...["memory.redacted", "memory.modified", "memory.created", "memory_store.created"],
  ]);
});

test("an archived store can be read and emptied, but not written or attached, and webhooks hear of its life", async () => {
  const { client } = await newAdmin();
  const { memoryStores, sessions, organization } = client.beta;
  const enabled_events = ["memory_store.created", "memory_store.archived", "memory_store.deleted"];
  const webhook = await organization.webhooks.create({ url: "https://127.0.0.1/never-called", enabled_events });
  const store = await newStore(client, "s", { "/a": "x" });
  const [{ id }] = (await memoryStores.memories.list(store.id)).data;
  await memoryStores.archive(store.id);
  for (const change of [
    () => memoryStores.update(store.id, { name: "t" }),
    () => memoryStores.memories.create(store.id, { path: "/b", content: "" }),
    () => memoryStores.memories.update(id, { memory_store_id: store.id, content: "y" }),
    () => sessions.create({ ...support, resources: [attach(store)] }),
  ])
    await expect(change()).rejects.toMatchObject(refusal(400, saying("archived")));
  await memoryStores.memories.delete(id, { memory_store_id: store.id });
  await memoryStores.delete(store.id);
  const sent = await run(`select event from outbox where webhook_id = '${webhook.id}' order by position`);
  expect(sent.map(({ event }) => event.data)).toEqual(enabled_events.map((type) => ({ type, id: store.id })));
});

test("a tenant's limit counts every store's versions, and room comes back by redaction, deletion and age", async () => {
  const { client } = await newAdmin();
  const { memories, memoryVersions } = client.beta.memoryStores;
  await gateway.operator.post(`/v1/tenants/t${tenants}`, { body: { limits: { memory_mb: 1 } } });
  const text = (n: number) => String(n % 10).repeat(102_400);
  const [one, other] = [await newStore(client, "one"), await newStore(client, "other", { "/a": text(0) })];
  const { id, memory_version_id } = await memories.create(one.id, { path: "/a", content: text(0) });
  let count = 0;
  const write = () => memories.update(id, { memory_store_id: one.id, content: text(++count) });
  const expectFull = () => expect(write()).rejects.toMatchObject(refusal(409, saying("limit of 1 MB")));
  while (count < 8) await write();
  await expectFull();
  await newStore(admin.client, "another tenant's", { "/a": text(0) });

  await memoryVersions.redact(memory_version_id, { memory_store_id: one.id });
  await write().then(expectFull);
  await client.beta.memoryStores.delete(other.id);
  await write().then(expectFull);

  const age = async (days: number) => {
    const shift = (column: string) => `${column} = ${column} - interval '${days} days'`;
    await run(
      `update memory_versions set ${shift("created_at")}, ${shift("replaced_at")} where store_id = '${one.id}'`,
    );
    await deleteExpiredVersions(gateway.db.queries);
  };
  await age(29).then(expectFull);
  await age(2).then(write);
  await age(0);
  expect(await versionsOf(client, one)).toHaveLength(2);
});

test("a user reaches no store by its id, and a back end that acts for one reaches only theirs", async () => {
  const [forAnn, forBob] = [actingFor("ann"), actingFor("bob")];
  const [anns, shared] = [await newStore(forAnn, "Ann's", { "/a": "x" }), await newStore(admin.client, "Shared")];
  const [{ id: version, memory_id }] = await versionsOf(admin.client, anns);
  const ann = await addUser(gateway, { tenant: "acme", user: "ann" });
  const below = ["", "/memories", `/memories/${memory_id}`, "/memory_versions", `/memory_versions/${version}`];
  for (const [client, status] of [
    [ann.client, 403],
    [forBob, 404],
    [(await newAdmin()).client, 404],
  ]) {
    for (const path of below)
      await expect(client.get(`/v1/memory_stores/${anns.id}${path}`)).rejects.toMatchObject({ status });
    await expect(client.beta.memoryStores.memories.create(anns.id, { path: "/b", content: "" })).rejects.toMatchObject({
      status,
    });
    await expect(client.beta.sessions.create({ ...support, resources: [attach(anns)] })).rejects.toMatchObject({
      status,
    });
  }
  await expect(forAnn.beta.memoryStores.retrieve(shared.id)).rejects.toMatchObject({ status: 404 });
  await expect(stores.memories.retrieve(memory_id, { memory_store_id: shared.id })).rejects.toMatchObject({
    status: 404,
  });
  expect((await forBob.beta.memoryStores.list({ user: "ann" })).data).toEqual([]);
  for (const page of [forAnn.beta.memoryStores.list(), stores.list({ user: "ann" })])
    expect((await page).data).toMatchObject([{ id: anns.id, user: "ann" }]);
  const { id } = await forAnn.beta.sessions.create({ ...support, resources: [attach(anns), attach(shared)] });
  await expect(ann.client.beta.sessions.resources.add(id, attach(shared))).rejects.toMatchObject(
    refusal(400, saying("when you create the session")),
  );
});

test("a session, its fork and a deployment's run have the stores as they were attached, each in a folder of its own", async () => {
  const { sessions, deployments } = admin.client.beta;
  const names = ["Demo Memory", " demo / MEMORY! ", "记忆", "../..", "e", "f", "g", "h", "i"];
  const made = await Promise.all(names.map((name) => newStore(admin.client, name, {}, { description: "Old" })));
  const resources = [
    attach(made[0], { access: "read_only", instructions: "Read it." }),
    ...made.slice(1, 4).map((store) => attach(store, { access: null })),
  ];
  const session = await sessions.create({ ...support, resources });
  await stores.update(made[0].id, { name: "Renamed", description: "New" });
  expect(session.resources).toMatchObject([
    { ...resources[0], name: "Demo Memory", description: "Old", mount_path: "/mnt/memory/demo-memory" },
    { access: "read_write", instructions: null, mount_path: "/mnt/memory/demo-memory-2" },
    { mount_path: "/mnt/memory/store" },
    { mount_path: "/mnt/memory/store-2" },
  ]);
  expect((await sessions.resources.list(session.id)).data).toEqual(session.resources);
  expect((await admin.client.post(`/v1/sessions/${session.id}/fork`)).resources).toEqual(session.resources);
  for (const wrong of [made, [made[0], made[0]]])
    await expect(sessions.create({ ...support, resources: wrong.map((store) => attach(store)) })).rejects.toMatchObject(
      { status: 400 },
    );

  const plan = { name: "d", agent: "support", initial_events: [message("Go.")], resources: [resources[0]] };
  const deployment = await deployments.create(plan);
  expect(deployment.resources).toEqual(plan.resources);
  const { session_id } = await deployments.run(deployment.id);
  expect((await sessions.retrieve(session_id)).resources).toMatchObject([{ mount_path: "/mnt/memory/renamed" }]);
  await stores.archive(made[0].id);
  expect((await deployments.run(deployment.id)).error).toMatchObject(saying("archived"));
});
