import { existsSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import {
  addUser,
  cliProcesses,
  connect,
  conversation,
  inProcess,
  isAlive,
  message,
  obey,
  openRunner,
  openShop,
  order,
  query,
  say,
  spawnServer,
  toTurn,
  until,
} from "../support/index.ts";

let shop;
let second;
beforeAll(async () => {
  shop = await openShop({ fixture: "lifecycles", script: obey });
  second = await spawnServer({ ...shop.options, role: "worker" });
});

const open = (agent, params?, client = shop.client) => openRunner(client, agent, params);
const allProcesses = () => [shop.server, second].flatMap(({ pid }) => cliProcesses(pid));
const localCopies = (id) => [shop.server, second].filter(({ data }) => existsSync(join(data, "sessions", id)));
const count = async (table, where) =>
  (await query(shop.options.databaseUrl, `select from tenantry.${table} where ${where}`)).length;

test("a hybrid session sleeps, and wakes with its history and files", async () => {
  const session = await open("hybrid");
  await session.sh("echo kept > file");
  await until(() => allProcesses().length === 0);
  expect(await session.sh("cat file")).toBe("kept");
  expect(conversation(shop.model.requests.at(-1))[0]).toContain("echo kept");
});

test("an ephemeral session does one task and is destroyed, all but its events, outputs and audit", async () => {
  const session = await open("ephemeral");
  await session.post(
    order(["bash", { command: "sleep 1; echo scratch > file; echo result > /mnt/session/outputs/result" }]),
  );
  await expect(session.post(message("More"))).rejects.toThrow("takes one message");
  await session.nth("session.status_terminated");
  await until(() => allProcesses().length === 0 && localCopies(session.id).length === 0);

  expect(await count("transcripts", `session_id = '${session.id}'`)).toBe(0);
  expect(
    await query(shop.options.databaseUrl, `select path from tenantry.tree_entries where tree_id = '${session.id}'`),
  ).toEqual([{ path: "outputs/result" }]);
  expect(await session.texts()).toEqual(["Done."]);
  expect(await count("audit_records", `session_id = '${session.id}'`)).toBe(3);
  await expect(session.post(message("More"))).rejects.toThrow("terminated");
});

test("a long-running session keeps what its shell left running, until it grows too large", async () => {
  const session = await open("long");
  await session.sh("(while :; do date +%N > /tmp/tick; sleep 0.05; done) >/dev/null 2>&1 &");
  // A hybrid session has come and gone in the meantime.
  await (await open("hybrid")).sh("true");
  await until(() => allProcesses().length === 1);
  expect(await session.sh("rm /tmp/tick; sleep 0.3; ls /tmp")).toBe("tick");

  const [before] = allProcesses();
  await session.sh(
    `python3 -c 'import time; x = b"x" * 720_000_000; open("grown", "w"); time.sleep(600)' >/dev/null 2>&1 & until [ -e grown ]; do sleep 0.1; done`,
  );
  await until(() => !isAlive(before));
  expect(await session.sh("ls /tmp; ls")).toBe("grown");
  expect(await session.events("session.error")).toEqual([]);
  await shop.client.beta.sessions.delete(session.id);
});

test("a team runs on one worker, shares a folder and messages, and keeps its workspaces apart", async () => {
  await until(() => allProcesses().length === 0);
  const team = await Promise.all(
    ["lead", "writer", "c", "d"].map((title) => open("member", { team: "launch", title })),
  );
  const [lead, writer] = team;
  await Promise.all(team.map((member) => member.sh("true")));
  expect([shop.server, second].map(({ pid }) => cliProcesses(pid).length).toSorted()).toEqual([0, 4]);

  await lead.sh("echo plan > /mnt/shared/plan; echo mine > private");
  expect(await writer.sh("cat /mnt/shared/plan; ls")).toBe("plan");
  await lead.run(["message_teammate", { to: "writer", text: "Read the plan." }]);
  expect(await writer.nth("user.message", 3)).toMatchObject({
    from_session_id: lead.id,
    content: [{ text: expect.stringContaining("Read the plan.") }],
  });

  const stranger = await open(
    "member",
    { team: "launch" },
    (await addUser(shop.server, { tenant: "acme", user: "bob" })).client,
  );
  expect((await stranger.run(["message_teammate", { to: lead.id, text: "Hi" }]))[0].isError).toBe(true);
  expect(await stranger.sh("ls /mnt/shared | wc -l")).toBe("0");
  await until(() => allProcesses().length === 0);
  expect(await writer.sh("cat /mnt/shared/plan")).toBe("plan");
  await expect(open("hybrid", { team: "launch" })).rejects.toThrow("multi-agent");
});

test("teammates that answer each other for ever are stopped", async () => {
  const [ping] = [
    await open("member", { team: "loop", title: "ping" }),
    await open("member", { team: "loop", title: "pong" }),
  ];
  const results = [];
  shop.model.script((request) => {
    results.push(...request.results);
    const to = request.prompt.endsWith("pong") ? "ping" : "pong";
    return request.results.length > 0 ? "Done." : { calls: [{ tool: "message_teammate", input: { to, text: to } }] };
  });
  await ping.post(message("Start"));
  expect((await until(() => results.find(({ isError }) => isError))).text).toContain("40 messages");
  expect(results).toHaveLength(41);
  shop.model.script(obey);
});

test("memory is kept across a user's sessions, made known to the agent, and loses nothing to a race", async () => {
  const [one, two] = [await open("remembering"), await open("remembering")];
  await Promise.all([one, two].map((session) => session.sh("true")));
  expect(shop.model.requests.at(-1).system).toContain("/mnt/memory is your memory");
  await Promise.all(
    [one, two].map((session, n) => session.sh(`sleep 0.5; cd /mnt/memory; echo ${n} > own${n}; echo same${n} > both`)),
  );
  for (const session of [one, await open("remembering")])
    expect(await session.sh("cat /mnt/memory/* | sort | xargs")).toBe("0 1 same0 same1");

  const bob = (await addUser(shop.server, { tenant: "acme", user: "bob" })).client;
  const annElsewhere = (await addUser(shop.server, { tenant: "globex", user: "ann" })).client;
  for (const client of [bob, annElsewhere])
    expect(await (await open("remembering", {}, client)).sh("ls /mnt/memory | wc -l")).toBe("0");
  await (await open("collective")).sh("echo ours > /mnt/memory/note");
  expect(await (await open("collective", {}, bob)).sh("cat /mnt/memory/*")).toBe("ours");
});

test("a fork has the history and files, goes its own way, and outlives its source", async () => {
  const source = await open("hybrid");
  await source.sh("echo first > file");
  const fork = await shop.client.post(`/v1/sessions/${source.id}/fork`);
  await source.post(order(["bash", { command: "echo source > file; sleep 1" }]));
  await expect(shop.client.post(`/v1/sessions/${source.id}/fork`)).rejects.toMatchObject({ status: 409 });
  await source.nth("session.status_idle", 2);
  await shop.client.beta.sessions.delete(source.id);

  const turn = toTurn(await say(shop.client, fork.id, order(["bash", { command: "cat file" }]).content[0].text));
  expect(turn.calls[0].result).toBe("first");
  expect(conversation(shop.model.requests.at(-1)).filter((line) => line.startsWith("user"))).toEqual([
    expect.stringContaining("echo first"),
    expect.stringContaining("cat file"),
  ]);
  expect((await shop.client.beta.sessions.events.list(fork.id, { types: ["user.message"] })).data).toHaveLength(2);
});

test("deleting a session, or a tenant, removes transcripts, files, blobs and local copies", async () => {
  const { client } = await addUser(shop.server, { tenant: "leaving" });
  const [one, two] = [await open("hybrid", {}, client), await open("remembering", {}, client)];
  await one.sh("echo one > file");
  await two.sh("echo two > file; echo three > /mnt/memory/file");
  await client.beta.sessions.delete(one.id);
  await until(async () => (await count("blobs", "tenant_id = 'leaving'")) === 2 && localCopies(one.id).length === 0);

  await connect(shop.server.url, shop.server.operatorKey).delete("/v1/tenants/leaving");
  await until(async () => (await count("blobs", "tenant_id = 'leaving'")) === 0 && localCopies(two.id).length === 0);
  expect(await count("blob_data", "key not in (select key from tenantry.blobs)")).toBe(0);
  expect(await count("transcripts", "project_key = 'leaving'")).toBe(0);
});

test("with retention, an old idle session is deleted, and one that waits on a person is not", async () => {
  const tools = { ask: { description: "Asks.", input: { type: "object" }, approval: {}, run: () => "" } };
  const server = await inProcess({ retention: "2s", agents: { agent: { model: "claude-sonnet-5-6", tools } } });
  server.model.script(obey);
  const { client } = await server.as();
  const waiting = await openRunner(client, "agent");
  await waiting.turn(["ask", {}]);
  await openRunner(client, "agent");
  await until(async () => (await client.beta.sessions.list()).data.length < 2);
  expect((await client.beta.sessions.list()).data).toMatchObject([{ id: waiting.id }]);
});

test("a teammate that overfills its own workspace takes nothing back from the team's folder", async () => {
  const [careful, careless] = [await open("member", { team: "caps" }), await open("member", { team: "caps" })];
  const work = careful.sh(
    "echo precious > /mnt/shared/work; until [ -e /mnt/shared/go ]; do sleep 0.1; done; cat /mnt/shared/work",
  );
  await careful.nth("agent.tool_use");
  expect(
    (
      await careless.turn([
        "bash",
        { command: "until [ -e /mnt/shared/work ]; do sleep 0.1; done; head -c 9M /dev/zero > big" },
      ])
    ).error,
  ).toContain("cap");
  expect(await careless.sh("touch /mnt/shared/go; ls | wc -l")).toBe("0");
  expect(await work).toBe("precious");
});
