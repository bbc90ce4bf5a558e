import { describe, expect, test } from "vitest";
import { openGated } from "./support/gated-shop.ts";
import { cliProcesses, conversation, databases, decide, openSession, openShop, say, toTurn } from "./support/index.ts";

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
