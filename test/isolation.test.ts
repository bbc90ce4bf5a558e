import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import {
  addUser,
  cliProcesses,
  conversation,
  modelKey,
  openSession,
  openShop,
  say,
  tempDir,
  toTurn,
} from "./support/index.ts";

let shop;
beforeAll(async () => {
  const home = tempDir();
  mkdirSync(join(home, ".claude"));
  writeFileSync(join(home, ".claude", "CLAUDE.md"), "CANARY in the host's home");
  const env = {
    HOME: home,
    HOST_SECRET: "CANARY",
    ANTHROPIC_API_KEY: "CANARY",
    ANTHROPIC_MODEL: "CANARY",
    CLAUDE_CONFIG_DIR: join(home, ".claude"),
  };
  shop = await openShop({ env, script: () => "Fine." });
  writeFileSync(join(shop.server.data, "CLAUDE.md"), "CANARY in a parent folder");
});

test("a message that looks like a command or a file mention reaches the model as text", async () => {
  const { client, model, server } = shop;
  const { id } = await openSession(client, "support");
  await say(client, id, "Hello");
  writeFileSync(join(server.data, "sessions", id, "other.txt"), "CANARY");
  await say(client, id, "/clear");
  await say(client, id, "see @../other.txt");

  const request = model.requests.at(-1);
  expect(conversation(request).filter((line) => line.startsWith("user"))).toEqual([
    "user: Hello",
    "user: /clear",
    "user: see @../other.txt",
  ]);
  expect(JSON.stringify(request)).not.toContain("CANARY");
});

test("the model is offered only the agent's tools", async () => {
  const { client, model } = shop;
  await say(client, (await openSession(client, "support")).id, "Hello");
  expect(model.requests.at(-1).tools.toSorted()).toEqual(["mcp__app__credit", "mcp__app__lookup", "mcp__app__refund"]);
});

test("the provider gets the real key, and the agent's process gets no secret of the host's", async () => {
  const { client, key, model, server } = shop;
  await say(client, (await openSession(client, "support")).id, "Hello");
  expect(model.requests.at(-1).headers["x-api-key"]).toBe(modelKey);

  const processes = cliProcesses(server.pid);
  expect(processes.length).toBeGreaterThan(0);
  for (const pid of processes) {
    const given = readFileSync(`/proc/${pid}/environ`, "utf8") + readFileSync(`/proc/${pid}/cmdline`, "utf8");
    for (const secret of ["CANARY", "TENANTRY_", modelKey, key, server.operatorKey])
      expect(given).not.toContain(secret);
  }
});

test("two tenants' sessions at once each have their tools, and each call runs for its own tenant", async () => {
  const { client, model, server, effects } = shop;
  model.script(({ prompt, results }) =>
    results.length ? "Done." : { calls: [{ tool: "lookup", input: { order: prompt } }] },
  );
  const other = (await addUser(server, { tenant: "globex", user: "bob" })).client;
  const turns = await Promise.all(
    Object.entries({ acme: client, globex: other }).map(async ([tenant, as]) =>
      toTurn(await say(as, (await openSession(as, "support")).id, tenant)),
    ),
  );
  expect(turns.map(({ calls }) => calls[0].result)).toEqual(["lookup of acme done", "lookup of globex done"]);
  expect(effects().map(({ order, tenant }) => order === tenant)).toEqual([true, true]);
});
