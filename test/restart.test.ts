import { readdirSync } from "node:fs";
import { afterEach, beforeAll, expect, test } from "vitest";
import {
  cliProcesses,
  conversation,
  isAlive,
  message,
  openSession,
  openShop,
  say,
  spawnServer,
  until,
} from "./support/index.ts";

let shop;
beforeAll(async () => {
  shop = await openShop();
});
afterEach(() => shop.clear());

function scripted(script) {
  shop.model.script(script);
  return shop;
}

test("SIGTERM lets a running turn finish, leaves nothing behind, and keeps the message queued behind it", async () => {
  const script = [{ calls: [{ tool: "refund", input: { order: "A1", hold: true } }] }, "Refunded.", "Second."];
  const { client, model, server, effects, release } = scripted(script);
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
  const { client, model, server } = scripted(["One.", "Two."]);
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
  const next = await spawnServer({
    ...options,
    data: server.data,
    env: { ...options.env, SYSTEM_PROMPT: "You run a bank." },
  });
  await say(client.withOptions({ baseURL: next.url, apiKey: key }), id, "Three");
  expect(model.requests.at(-1).system).toContain("You run a bank.");
});

test("a second server on an embedded data folder is refused, with the remedy", async () => {
  const { server, options } = shop;
  await expect(spawnServer({ ...options, data: server.data })).rejects.toThrow(
    /is in use by another Tenantry process.*--data/,
  );
});
