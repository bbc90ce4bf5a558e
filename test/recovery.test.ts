import { afterEach, beforeAll, expect, test } from "vitest";
import { cliProcesses, conversation, message, openSession, openShop, say, toTurn, until } from "./support/index.ts";

const call = (tool, order, more = {}) => ({ tool, input: { order, ...more } });

let shop;
beforeAll(async () => {
  shop = await openShop();
});
afterEach(() => shop.clear());

function scripted(script) {
  shop.model.script(script);
  return shop;
}

test("after a crash in mid-batch, finished calls stand, a once call is not repeated, and the rest run", async () => {
  const calls = [call("refund", "A"), call("refund", "B", { hold: true }), call("refund", "C")];
  const { client, model, server, effects } = scripted([{ thinking: "Hm.", text: "On it.", calls }, "Done."]);
  const session = await openSession(client, "support");
  await session.post(message("Go"));
  await until(() => effects().length === 2);
  await server.kill("SIGKILL");
  await server.restart();

  await session.nth("session.status_idle");
  expect(effects().map(({ order }) => order)).toEqual(["A", "B", "C"]);
  expect(model.requests).toHaveLength(2);
  expect(model.requests[1].results.map(({ text }) => text.trim())).toEqual([
    "refund of A done",
    expect.stringContaining("outcome of this call is unknown"),
    "refund of C done",
  ]);
  expect(toTurn(await session.events())).toMatchObject({
    text: "On it.\n\nDone.",
    calls: [{ isError: false }, { isError: true }, { isError: false }],
  });
});

test("an idempotent call that was cut off runs again under the same id", async () => {
  const script = [{ text: "On it.", calls: [call("credit", "A", { hold: true })] }, "Done.", "Yes."];
  const { client, model, server, effects, release } = scripted(script);
  const session = await openSession(client, "support");
  await session.post(message("Go"));
  await until(() => effects().length === 1);
  await server.kill("SIGKILL");
  release();
  await server.restart();

  await session.nth("session.status_idle");
  expect(effects()).toEqual([effects()[0], effects()[0]]);
  expect(await session.events("agent.mcp_tool_use")).toHaveLength(1);
  await server.restart();
  await say(client, session.id, "Sure?");
  expect(conversation(model.requests.at(-1))).toEqual([
    "user: Go",
    "assistant: On it.",
    "call: credit",
    "result: credit of A done",
    "assistant: Done.",
    "user: Sure?",
  ]);
});

test("when only the CLI dies, the tool that was running is waited for and its real result is used", async () => {
  const { client, model, server, effects, release } = scripted([
    { calls: [call("refund", "A", { hold: true })] },
    "Done.",
  ]);
  const session = await openSession(client, "support");
  await session.post(message("Go"));
  await until(() => effects().length === 1);
  process.kill(cliProcesses(server.pid)[0], "SIGKILL");
  await until(() => cliProcesses(server.pid).length === 0);
  release();

  await session.nth("session.status_idle");
  expect(effects()).toHaveLength(1);
  expect(conversation(model.requests[1])).toEqual(["user: Go", "call: refund", "result: refund of A done"]);
});

test("a turn that keeps crashing ends in an error, and the session stays usable", async () => {
  const { client, model, server } = shop;
  model.script(({ prompt }) => {
    if (prompt === "Poison") process.kill(cliProcesses(server.pid)[0], "SIGKILL");
    return { text: "Fine.", delayMs: prompt === "Poison" ? 60_000 : 0 };
  });
  const { id } = await openSession(client, "support");
  expect(toTurn(await say(client, id, "Poison"))).toMatchObject({
    stopReason: "retries_exhausted",
    error: expect.stringContaining("crashed 5 times"),
  });
  expect(toTurn(await say(client, id, "Hello")).text).toBe("Fine.");
});
