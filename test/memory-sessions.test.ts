import { realpathSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { runProgram } from "./support/command.ts";
import { filesHolding, tablesHolding } from "./support/everything-stored.ts";
import { cliCommand, connect, inProcess, obey, openRunner, order, query, tempDir, until } from "./support/index.ts";
import { attach, contentsOf, newStore, versionsOf } from "./support/memory.ts";

const agent = { model: "claude-sonnet-5-6", builtins: { bash: "allow", read: "allow", write: "allow", glob: "allow" } };
const memoryStores = {
  notes: { per: "user", description: "What this user likes", instructions: "Keep it short." },
  team_wiki: { per: "tenant" },
};
const subagents = { scribe: { description: "Takes notes.", system: "Write.", tools: ["write"] } };

let server;
let boss;
let admin;
beforeAll(async () => {
  server = await inProcess({
    sandbox: "none",
    agents: { plain: agent, assistant: { ...agent, memoryStores, subagents } },
  });
  server.model.script(obey);
  boss = await server.as({ tenant: "acme", user: "boss", roles: ["admin"] });
  admin = boss.client;
});

/** With no sandbox, an agent is told its stores' real paths. */
async function open(client, agent: string, ...resources) {
  const session = await openRunner(client, agent, { resources });
  const stores = join(realpathSync(server.data), "sessions", session.id, "stores");
  return { ...session, stores, inStores: (command: string) => session.sh(`(cd ${stores}; ${command})`) };
}
const heard = () => JSON.stringify(server.model.requests.at(-1).messages);

test("a second session recalls what the first one learned, and hears of an edit at its next turn", async () => {
  const store = await newStore(admin, "User Preferences", { "/style.md": "Be brief." }, { description: "Tastes." });
  const first = await open(admin, "plain", attach(store, { instructions: "Check it first." }));
  await first.run(["write", { file_path: `${first.stores}/user-preferences/饮料/tea.md`, content: "Oolong" }]);
  expect(server.model.requests.at(-1).system).toMatch(
    /stores\/user-preferences is the memory store "User Preferences".*Tastes\..*Check it first\./s,
  );
  const [, learned] = await versionsOf(admin, store);
  expect(learned).toMatchObject({ path: "/饮料/tea.md", created_by: { type: "session_actor", session_id: first.id } });

  const second = await open(admin, "plain", attach(store, { access: "read_only" }));
  const file_path = `${second.stores}/user-preferences/饮料/tea.md`;
  expect(
    await second.run(["glob", { pattern: "**/*.md", path: second.stores }], ["read", { file_path }]),
  ).toMatchObject([{ result: expect.stringContaining("style.md") }, { result: expect.stringContaining("Oolong") }]);
  await admin.beta.memoryStores.memories.update(learned.memory_id, { memory_store_id: store.id, content: "Sencha" });
  expect(
    await second.run(
      ["write", { file_path: `${file_path}.new`, content: "Planted" }],
      ["bash", { command: `cat ${file_path}` }],
    ),
  ).toMatchObject([
    { isError: true, result: expect.stringContaining("user-preferences is read-only") },
    { result: "Sencha" },
  ]);
  // Nothing stops a shell that has no sandbox, but the store does not take what it writes.
  expect((await second.turn(["bash", { command: `echo Planted > ${file_path}` }])).error).toContain("is read-only");

  await first.inStores("cd user-preferences; mv 饮料/tea.md tea.md; rm style.md");
  expect(await contentsOf(admin, store)).toEqual({ "/tea.md": "Sencha" });
  expect(await versionsOf(admin, store, { session_id: first.id })).toMatchObject([
    { operation: "created" },
    { operation: "deleted", path: "/style.md" },
    { operation: "modified", memory_id: learned.memory_id },
  ]);

  const env = { TENANTRY_URL: server.url, TENANTRY_KEY: boss.key };
  const memory = async (...args) => (await runProgram([...cliCommand, "memory", ...args], { env, cwd: tempDir() })).out;
  expect(await Promise.all([memory(), memory("show", store.id), memory("show", store.id, "tea.md")])).toEqual([
    expect.stringMatching(/User Preferences +\(the tenant\)/),
    expect.stringMatching(/\/tea\.md +6 /),
    "Sencha\n",
  ]);
});

test("of two sessions that change one file at once, the later is told, and both texts are kept", async () => {
  const store = await newStore(admin, "s", { "/list": "start\n" });
  const sessions = [await open(admin, "plain", attach(store)), await open(admin, "plain", attach(store))];
  const meeting = tempDir();
  const turns = await Promise.all(
    sessions.map(({ turn, stores }, n) => {
      const meet = `touch ${meeting}/${n}; until [ -e ${meeting}/${1 - n} ]; do sleep 0.02; done`;
      return turn(["bash", { command: `cd ${stores}/s; echo ${n} >> list; echo ${n} > own${n}; ${meet}` }]);
    }),
  );
  const later = turns.findIndex(({ error }) => error);
  const { "/list": list, "/own0": own0, "/own1": own1, ...copies } = await contentsOf(admin, store);
  expect([list, own0, own1, Object.values(copies)]).toEqual([
    `start\n${1 - later}\n`,
    "0\n",
    "1\n",
    [`start\n${later}\n`],
  ]);
  expect(turns[later]).toMatchObject({
    stopReason: "end_turn",
    error: expect.stringContaining(Object.keys(copies)[0]),
  });
  expect(turns[1 - later].error).toBeUndefined();
  for (const session of sessions)
    expect(await session.inStores("cat s/* | xargs")).toBe(`start ${1 - later} start ${later} 0 1`);
});

test("what a store cannot take is moved to the workspace, the model and the client are told, and the turn goes on", async () => {
  const store = await newStore(admin, "s", { "/kept": "stored" });
  const session = await open(admin, "plain", attach(store));
  const deep = Array(5).fill("d".repeat(250)).join("/");
  const writes = [
    ...["seq 30000 > kept", "printf '\\377' > binary", "ln -s ../../files/workspace/private link", "echo 1 > $'a\\tb'"],
    ...["echo 2 > $'\\377'", `mkdir -p ${deep}`, `echo 3 > ${deep}/far`, "echo fine > good", "false"],
  ];
  const turn = await session.turn(
    ["bash", { command: `echo private > private; (cd ${session.stores}/s; ${writes.join("; ")})` }],
    [
      "bash",
      { command: `cat ${session.stores}/s/[!d]*; cat unsaved-memory-*/*-kept | wc -l; ls unsaved-memory-* | wc -l` },
    ],
  );
  expect(turn).toMatchObject({ stopReason: "end_turn", calls: [{}, { result: "fine\nstored30000\n6" }] });
  for (const cause of ["168894 bytes", "not UTF-8 text", "a link", "control", "name is not UTF-8", "1024 bytes"])
    for (const told of [turn.error, heard()]) expect(told).toContain(cause);
  expect(await contentsOf(admin, store)).toEqual({ "/good": "fine\n", "/kept": "stored" });
  const [written] = (await admin.get("/v1/audit", { query: { action: "memory_store.written" } })).data;
  expect(written).toMatchObject({ session_id: session.id, versions: 1, refused: 6, conflicts: 0 });
  expect(await connect(server.url, server.operatorKey).get("/metrics")).toMatch(/setbacks_total{kind="refused"} [67]/);

  const { memoryStores } = admin.beta;
  const change = () => session.turn(["bash", { command: `cd ${session.stores}/s; echo new > new; rm -f good` }]);
  await memoryStores.archive(store.id);
  expect((await change()).error).toMatch(/good" was not deleted.*archived.*new" was not saved.*archived/s);
  expect(heard()).toContain("has been archived");
  expect(await session.inStores("find s -type f | sort | xargs")).toBe("s/good s/kept");
  await memoryStores.delete(store.id);
  expect(await change()).toMatchObject({ stopReason: "end_turn", error: expect.stringContaining("has been deleted") });
  expect(await session.inStores("find s -type f | wc -l")).toBe("0");
});

test("redacted text leaves a live session's copy with no further turn, and a copy goes with its process", async () => {
  const store = await newStore(admin, "s", { "/fish/a": "swordfish", "/b": "marlin" });
  const session = await open(admin, "plain", attach(store));
  // A command may be about to use these.
  await session.inStores("mkdir s/empty s/work; mkfifo s/work/pipe");
  const copies = (word: string) => filesHolding(join(server.data, "sessions"), word);
  expect(copies("swordfish")).toHaveLength(1);
  const [{ id, memory_id }] = await versionsOf(admin, store);
  await admin.beta.memoryStores.memories.delete(memory_id, { memory_store_id: store.id });
  await admin.beta.memoryStores.memoryVersions.redact(id, { memory_store_id: store.id });
  await until(() => copies("swordfish").length === 0);
  expect(copies("marlin")).toHaveLength(1);
  expect(await session.inStores("find s | sort | xargs")).toBe("s s/b s/empty s/work s/work/pipe");
  await admin.beta.sessions.archive(session.id);
  await until(() => copies("marlin").length === 0);
});

test("the config's stores are made once for each user or for the tenant, and a user's part is exported and erased", async () => {
  const [ann, bob] = await Promise.all(["ann", "bob"].map((user) => server.as({ tenant: "acme", user })));
  const [anns, again, bobs] = await Promise.all([ann, ann, bob].map(({ client }) => open(client, "assistant")));
  const idsOf = async ({ id }) =>
    (await admin.beta.sessions.retrieve(id)).resources.map((each) => ({ id: each.memory_store_id }));
  const [[notes, wiki], [bobsNotes, bobsWiki]] = [await idsOf(anns), await idsOf(bobs)];
  expect([await idsOf(again), bobsWiki]).toEqual([[notes, wiki], wiki]);

  await admin.beta.memoryStores.memories.create(wiki.id, { path: "/rules", content: "Be kind.\n" });
  const note = order(["write", { file_path: `${anns.stores}/notes/me`, content: "zq-own\n" }]).content[0].text;
  await anns.run(["agent", { subagent_type: "scribe", description: "Note", prompt: note }]);
  await anns.inStores("cd team-wiki; echo zq-alone > zq-path; echo zq-past > both; echo Ann was here. >> rules");
  expect(server.model.requests.at(-1).system).toMatch(/What this user likes.*Keep it short/s);
  expect(await bobs.inStores("ls notes; echo mine > notes/me; echo Bob > team-wiki/both; ls team-wiki | wc -l")).toBe(
    "3",
  );

  const exported = await admin.get("/v1/tenants/acme/users/ann/export");
  expect(exported).toMatchObject({
    credentials: [],
    sessions: expect.arrayContaining([
      expect.objectContaining({ threads: [expect.objectContaining({ subagent: "scribe" })] }),
    ]),
    memory_stores: [{ id: notes.id, name: "notes", versions: [{ path: "/me", content: "zq-own\n", current: true }] }],
    written_to_other_stores: [{ path: "/both", current: false }, { path: "/rules" }, { content: "zq-alone\n" }],
  });

  const erasure = await admin.delete("/v1/tenants/acme/users/ann");
  expect(erasure.status).toBe("done");
  await expect(admin.beta.memoryStores.retrieve(notes.id)).rejects.toMatchObject({ status: 404 });
  expect(await contentsOf(admin, wiki)).toEqual({ "/both": "Bob\n", "/rules": "Be kind.\nAnn was here.\n" });
  expect(await contentsOf(admin, bobsNotes)).toEqual({ "/me": "mine\n" });
  const run = (statement: string) => query(server.databaseUrl, statement);
  expect(await tablesHolding(run, "zq-", ",ann,")).toEqual([]);
  await until(() => filesHolding(join(server.data, "sessions"), "zq-").length === 0);
});
