import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { openGated } from "./support/gated-shop.ts";
import {
  cliProcesses,
  conversation,
  databases,
  decide,
  isAlive,
  message,
  openSession,
  openShop,
  say,
  toTurn,
  until,
} from "./support/index.ts";

const lookup = { calls: [{ tool: "lookup", input: { order: "A1" } }] };

describe.each(databases)("on the %s database", () => {
  test("a conversation with a tool call survives a SIGKILL between turns, whole", async () => {
    const script = [{ text: "Looking.", ...lookup }, "It shipped.", "You are welcome."];
    const { client, model, server, effects } = await openShop({ script });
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

  test("a parked refund outlasts a SIGKILL and runs once, as edited, at no extra model request", async () => {
    const { park, crash, manager, model, effects, server } = await openGated();
    const { session, id } = await park(["refund", { order: "A1", amount: 500 }]);
    await crash();
    expect(cliProcesses(server.pid)).toEqual([]);

    await decide(manager, id, { result: "allow", input: { order: "A1", amount: 300 } });
    await session.nth("session.status_idle", 2);
    expect(effects()).toEqual([{ order: "A1", amount: 300 }]);
    expect(model.requests).toHaveLength(2);
    expect(model.requests[1].results).toMatchObject([
      { isError: false, text: expect.stringMatching(/Refunded 300.*edited.*"amount":300/s) },
    ]);
    expect(toTurn(await session.events())).toMatchObject({ text: "Done.", calls: [{ result: "Refunded 300" }] });
  });
});
