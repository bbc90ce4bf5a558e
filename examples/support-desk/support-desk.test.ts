import { type TestServer, testServer } from "tenantry/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import config from "./tenantry.config.ts";

let server: TestServer;
beforeAll(async () => {
  server = await testServer(config, { script: [] });
});
afterAll(() => server.close());

test("a customer is refunded, and never more than the order cost", async () => {
  const refund = { calls: [{ tool: "refund", input: { order: "A-1001", amount: 50 } }] };
  server.model.script([refund, "Done.", refund, "That is too much."]);
  const alice = await server.as({ tenant: "acme", user: "alice" });
  const session = await alice.session("support");

  const first = await session.send("Refund $50 of A-1001.");
  expect(first).toMatchObject({ text: "Done.", stopReason: "end_turn" });
  expect(first.calls).toEqual([{ ...refund.calls[0], result: "Refunded $50.00 on order A-1001.", isError: false }]);

  const second = await session.send("And another $50.");
  expect(second.calls).toMatchObject([{ isError: true, result: expect.stringContaining("Only $39.00") }]);
});

test.each([
  { tenant: "acme", user: "amir" },
  { tenant: "globex", user: "alice" },
])("$user of $tenant can neither see nor refund an order of alice of acme", async (identity) => {
  const calls = [
    { tool: "lookup", input: { order: "A-1002" } },
    { tool: "refund", input: { order: "A-1002", amount: 1 } },
  ];
  server.model.script([{ calls }, "I cannot find it."]);
  const stranger = await server.as(identity);
  const session = await stranger.session("support");

  const turn = await session.send("Refund $1 of A-1002.");
  const refused = { isError: true, result: expect.stringContaining("There is no order A-1002") };
  expect(turn.calls).toMatchObject([refused, refused]);
});

test("the model is shown only the customer's own orders", async () => {
  server.model.script(({ results }) => results[0]?.text ?? { calls: [{ tool: "lookup", input: {} }] });
  const gita = await server.as({ tenant: "globex", user: "gita" });
  const session = await gita.session("support");

  const turn = await session.send("What did I order?");
  expect(JSON.parse(turn.text)).toMatchObject([{ order: "G-2001", total: 42 }]);
});

test("a large refund waits for a manager, who can lower it", async () => {
  server.model.script([{ calls: [{ tool: "refund", input: { order: "A-1002", amount: 500 } }] }, "Done."]);
  const alice = await server.as({ tenant: "acme", user: "alice" });
  const manager = await server.as({ tenant: "acme", user: "max", roles: ["manager"] });
  const session = await alice.session("support");
  expect((await session.send("Refund $500 of A-1002.")).stopReason).toBe("requires_action");

  const turn = await session.decide({ result: "allow", input: { amount: 300 } }, manager);
  expect(turn.calls).toMatchObject([{ result: "Refunded $300.00 on order A-1002." }]);
});

test("a refund over the hard limit is denied without asking anyone", async () => {
  server.model.script([{ calls: [{ tool: "refund", input: { order: "A-1002", amount: 20_000 } }] }, "Sorry."]);
  const session = await (await server.as({ tenant: "acme", user: "alice" })).session("support");
  expect((await session.send("Refund $20000.")).calls).toMatchObject([
    { result: expect.stringContaining("hard limit") },
  ]);
});

test("each plan has its own model, prompt and tools", async () => {
  server.model.script(() => "Hello.");
  const asked = async (tenant: string, vars: Record<string, string>) => {
    const session = await (await server.as({ tenant, user: "ivy", vars })).session("support");
    await session.send("Hello");
    return server.model.requests.at(-1);
  };
  expect(await asked("initech", { name: "Initech", plan: "pro" })).toMatchObject({
    model: "claude-sonnet-5-6",
    system: expect.stringContaining("shop Initech, and are talking to ivy"),
    tools: ["mcp__app__lookup", "mcp__app__refund"],
  });
  expect(await asked("hooli", { name: "Hooli", plan: "starter" })).toMatchObject({
    model: "claude-haiku-5-5",
    system: expect.stringContaining("You cannot refund"),
    tools: ["mcp__app__lookup"],
  });
});
