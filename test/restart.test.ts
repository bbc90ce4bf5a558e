import { readdirSync, readFileSync } from "node:fs";
import pg from "pg";
import { describe, expect, test } from "vitest";
import {
  addUser,
  cliProcesses,
  conversation,
  databases,
  isAlive,
  message,
  openSession,
  openShop,
  say,
  spawnServer,
  toTurn,
  until,
} from "./support/index.ts";

const lookup = { calls: [{ tool: "lookup", input: { order: "A1" } }] };

describe.each(databases)("on the %s database", (database) => {
  test("a conversation with a tool call survives a SIGKILL between turns, whole", async () => {
    const script = [{ text: "Looking.", ...lookup }, "It shipped.", "You are welcome."];
    const { client, model, server, effects } = await openShop({ database, script });
    const { id } = await openSession(client, "support");

    const first = toTurn(await say(client, id, "Where is A1?"));
    expect(first).toMatchObject({
      text: "Looking.\n\nIt shipped.",
      calls: [{ tool: "lookup", result: "lookup of A1 done" }],
    });
    await server.kill("SIGKILL");
    await server.restart();

    expect(toTurn(await say(client, id, "Thanks")).text).toBe("You are welcome.");
    expect(conversation(model.requests.at(-1))).toEqual([
      "user: Where is A1?",
      "assistant: Looking.",
      "call: lookup",
      "result: lookup of A1 done",
      "assistant: It shipped.",
      "user: Thanks",
    ]);
    expect(effects()).toHaveLength(1);
  });
});

test("a killed server's CLI dies with it, and the next start clears its temp folders", async () => {
  const { client, model, server, effects } = await openShop({ script: [{ ...lookup, delayMs: 60_000 }, "Back."] });
  const session = await openSession(client, "support");
  await session.post(message("Go"));
  await until(() => model.requests.length === 1);
  const [cli] = cliProcesses(server.pid);
  const left = readdirSync(server.tmp).filter((name) => name.startsWith("tenantry-"));
  expect(left).toHaveLength(1);

  await server.kill("SIGKILL");
  await until(() => !isAlive(cli));
  expect(model.requests).toHaveLength(1);
  await server.restart();

  expect(readdirSync(server.tmp)).not.toContain(left[0]);
  await session.nth("session.status_idle");
  expect(await session.texts()).toEqual(["Back."]);
  expect(conversation(model.requests[1])).toEqual(["user: Go"]);
  expect(effects()).toEqual([]);
});

test("the next start kills a CLI that outlived its server", async () => {
  const { client, server } = await openShop({ script: ["Hello."] });
  await say(client, (await openSession(client, "support")).id, "Hi");
  const [cli] = cliProcesses(server.pid);
  // Freezes the whole group, so that the tether cannot do its job.
  process.kill(-Number(readFileSync(`/proc/${cli}/stat`, "utf8").split(") ")[1].split(" ")[2]), "SIGSTOP");
  await server.kill("SIGKILL");
  await server.restart();
  await until(() => !isAlive(cli));
});

test("SIGTERM lets a running turn finish, leaves nothing behind, and keeps the message queued behind it", async () => {
  const script = [{ calls: [{ tool: "refund", input: { order: "A1", hold: true } }] }, "Refunded.", "Second."];
  const { client, model, server, effects, release } = await openShop({ script });
  const session = await openSession(client, "support");
  await session.post(message("Refund"), message("And then?"));
  await until(() => effects().length === 1);
  const [cli] = cliProcesses(server.pid);

  const exited = server.kill("SIGTERM");
  await until(async () => (await fetch(`${server.url}/readyz`)).status === 503);
  release();
  await exited;
  expect(model.requests).toHaveLength(2);
  expect(isAlive(cli)).toBe(false);
  expect(readdirSync(server.tmp).filter((name) => name.startsWith("tenantry-"))).toEqual([]);

  await server.restart();
  await session.nth("session.status_idle", 2);
  expect(await session.texts()).toEqual(["Refunded.", "Second."]);
  expect(await session.events("session.status_rescheduled")).toEqual([]);
});

test("an idle session gives up its process, and wakes with its history", async () => {
  const { client, model, server } = await openShop({ script: ["One.", "Two."] });
  const { id } = await openSession(client, "sleepy");
  await say(client, id, "First");
  await until(() => cliProcesses(server.pid).length === 0);
  await say(client, id, "Second");
  expect(conversation(model.requests[1])).toEqual(["user: First", "assistant: One.", "user: Second"]);
});

test("a follow-up reaches the same process, and a resumed session gets the current system prompt", async () => {
  const { client, key, model, server, options } = await openShop({ script: () => "Yes." });
  const { id } = await openSession(client, "support");
  await say(client, id, "One");
  const before = cliProcesses(server.pid);
  await say(client, id, "Two");
  expect(before).toHaveLength(1);
  expect(cliProcesses(server.pid)).toEqual(before);

  await server.kill();
  const next = await spawnServer({ ...options, env: { ...options.env, SYSTEM_PROMPT: "You run a bank." } });
  await say(client.withOptions({ baseURL: next.url, apiKey: key }), id, "Three");
  expect(model.requests.at(-1).system).toContain("You run a bank.");
});

test("two servers sent a message each at once wake the session once, and both turns happen in order", async () => {
  const { client, model, server, options } = await openShop({ script: ({ prompt }) => `Re ${prompt}` });
  const second = await spawnServer(options);
  const other = (await addUser(second, { tenant: "acme", user: "ann" })).client;
  const session = await openSession(client, "sleepy");
  await say(client, session.id, "zero");
  await until(() => cliProcesses(server.pid).length + cliProcesses(second.pid).length === 0);

  await Promise.all([
    session.post(message("a")),
    other.beta.sessions.events.send(session.id, { events: [message("b")] }),
  ]);
  await session.nth("session.status_idle", 3);
  const sent = (await session.events("user.message")).map((event) => event.content[0].text);
  expect(conversation(model.requests.at(-1))).toEqual(
    sent.flatMap((text) => [`user: ${text}`, `assistant: Re ${text}`]).slice(0, -1),
  );
});

test("while the transcript cannot be stored the turn is not reported done", async () => {
  const { client, model, server, options } = await openShop({ script: ["Stored at last.", "Yes."] });
  const sql = new pg.Client(options.databaseUrl);
  await sql.connect();
  // A sequence is not rolled back, so it counts the refusals.
  await sql.query(`
    create sequence refusals;
    create function refuse() returns trigger language plpgsql as
      $$ begin perform nextval('public.refusals'); raise 'disk full'; end $$;
    create trigger refuse before insert on tenantry.transcript_entries for each row execute function refuse()`);
  const session = await openSession(client, "support");
  await session.post(message("Remember this"));
  await session.nth("agent.message");
  await until(async () => Number((await sql.query("select last_value from refusals")).rows[0].last_value) > 8);
  expect(await session.events("session.status_idle")).toEqual([]);

  await sql.query("drop trigger refuse on tenantry.transcript_entries");
  await sql.end();
  expect((await session.nth("session.status_idle")).stop_reason.type).toBe("end_turn");
  await server.kill("SIGKILL");
  await server.restart();
  await say(client, session.id, "Do you?");
  expect(conversation(model.requests.at(-1))).toEqual([
    "user: Remember this",
    "assistant: Stored at last.",
    "user: Do you?",
  ]);
});

test("a second server on an embedded data folder is refused, with the remedy", async () => {
  const { server, options } = await openShop({ database: "embedded" });
  await expect(spawnServer({ ...options, data: server.data })).rejects.toThrow(
    /is in use by another Tenantry process.*--data/,
  );
});
