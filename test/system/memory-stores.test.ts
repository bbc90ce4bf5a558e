import { existsSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { addUser, cliProcesses, inProcess, obey, openRunner, until } from "../support/index.ts";
import { attach, contentsOf, newStore, versionsOf } from "../support/memory.ts";
import { metric } from "../support/watch-server.ts";

const plain = { model: "claude-sonnet-5-6", builtins: { bash: "allow", write: "allow" } };
const both = { ...plain, memory: "user" };

let server;
let admin;
beforeAll(async () => {
  const assistant = { ...both, memoryStores: { notes: { per: "user" } } };
  server = await inProcess({ agents: { plain, both, assistant } }, { TENANTRY_SPARES: "1" });
  server.model.script(obey);
  admin = (await server.as({ tenant: "acme", user: "boss", roles: ["admin"] })).client;
});

test("a spare serves an agent with the config's stores, and gets only its own user's", async () => {
  const open = async (user: string) => openRunner((await server.as({ tenant: "acme", user })).client, "assistant");
  await (await open("ann")).sh("echo hers > /mnt/memory/notes/ann");
  await until(async () => (await metric(server, "sessions_spare")) === 1 && cliProcesses(process.pid).length === 2);
  const started = cliProcesses(process.pid);
  expect(await (await open("bob")).sh("touch mark; echo his > /mnt/memory/notes/bob; ls /mnt/memory/notes")).toBe(
    "bob",
  );
  expect(started.filter((pid) => existsSync(`/proc/${pid}/root/workspace/mark`))).toHaveLength(1);
  const [store] = (await admin.beta.memoryStores.list({ user: "bob" })).data;
  expect(await contentsOf(admin, store)).toEqual({ "/bob": "his\n" });
});

test("a read-only store is so for the shell and for the file tools, also through a link", async () => {
  const [rules, notes] = [await newStore(admin, "Rules", { "/a": "stored" }), await newStore(admin, "Notes")];
  const session = await openRunner(admin, "plain", {
    resources: [attach(rules, { access: "read_only" }), attach(notes)],
  });
  const write = (file_path: string) => ["write", { file_path, content: "written" }];
  const turn = await session.turn(
    ["bash", { command: "ln -s /mnt/memory/rules link; (cd /mnt/memory; cat */a; rm rules/a; touch beside)" }],
    ...["/mnt/memory/rules/b", "link/b", "/mnt/memory/beside", "/mnt/memory/notes/b"].map(write),
  );
  expect(turn.calls.map(({ result }) => result)).toEqual([
    expect.stringMatching(/stored.*Read-only.*Read-only/s),
    ...["/mnt/memory/rules", "/mnt/memory/rules", "/mnt/memory"].map((path) => `Not run: ${path} is read-only.`),
    expect.stringContaining("created"),
  ]);
  expect([await contentsOf(admin, rules), await contentsOf(admin, notes)]).toEqual([
    { "/a": "stored" },
    { "/b": "written" },
  ]);
});

test("an agent's own memory keeps working around its stores, and neither hides or takes the other's files", async () => {
  const alone = await openRunner(admin, "both");
  await alone.sh("mkdir /mnt/memory/old; echo before > /mnt/memory/old/a");
  const [old, fresh] = [await newStore(admin, "Old", { "/a": "stored\n" }), await newStore(admin, "Fresh")];
  const session = await openRunner(admin, "both", { resources: [attach(old, { access: "read_only" }), attach(fresh)] });
  expect(await session.sh("(cd /mnt/memory; cat old/a old-2/a; echo own > own; echo 1 > fresh/1)")).toBe(
    "before\nstored",
  );
  // Bringing this in must not disturb the mounts.
  expect(await alone.sh("(cd /mnt/memory; ls | xargs; ln -s /workspace fresh; echo later > later)")).toBe("old own");
  expect(await session.sh("(cd /mnt/memory; cat later old-2/a; echo 2 > fresh/2)")).toBe("later\nstored");
  expect(await contentsOf(admin, fresh)).toEqual({ "/1": "1\n", "/2": "2\n" });
  expect(await alone.sh("readlink /mnt/memory/fresh")).toBe("/workspace");
});

test("writers who race lose no change that was acknowledged", async () => {
  const store = await newStore(admin, "s");
  const { memories } = admin.beta.memoryStores;
  const made = await Promise.allSettled(
    ["/a", "/a", "/a/b", "/a"].map((path) => memories.create(store.id, { path, content: "" })),
  );
  const [{ value: memory }, ...others] = made.filter(({ status }) => status === "fulfilled");
  expect(others).toEqual([]);
  await Promise.all(
    [..."abcdefgh"].map((content) => memories.update(memory.id, { memory_store_id: store.id, content })),
  );
  const versions = await versionsOf(admin, store);
  expect([versions.length, Object.values(await contentsOf(admin, store))]).toEqual([9, [versions.at(-1).content]]);

  const { client } = await addUser(server, { tenant: "acme", user: "eager" });
  await Promise.all(Array.from({ length: 4 }, () => client.beta.sessions.create({ agent: "assistant" })));
  expect((await admin.beta.memoryStores.list({ user: "eager" })).data).toHaveLength(1);
});
