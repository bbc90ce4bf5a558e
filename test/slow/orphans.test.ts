import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { cliProcesses, conversation, isAlive, message, openSession, openShop, say, until } from "../support/index.ts";

const lookup = { calls: [{ tool: "lookup", input: { order: "A1" } }] };

test("a killed server's CLI dies with it, and the next start clears its temp folders", async () => {
  const { client, model, server, effects } = await openShop({
    database: "embedded",
    script: [{ ...lookup, delayMs: 60_000 }, "Back."],
  });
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
  const { client, server } = await openShop({ database: "embedded", script: ["Hello."] });
  await say(client, (await openSession(client, "support")).id, "Hi");
  const [cli] = cliProcesses(server.pid);
  // Freezes the whole group, so that the tether cannot do its job.
  process.kill(-Number(readFileSync(`/proc/${cli}/stat`, "utf8").split(") ")[1].split(" ")[2]), "SIGSTOP");
  await server.kill("SIGKILL");
  await server.restart();
  await until(() => !isAlive(cli));
});
