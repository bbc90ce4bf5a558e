import { beforeAll, expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../src/index.ts";
import { inProcess, obey, openSession, order, query, toTurn } from "./support/index.ts";

let runs = 0;
const input = z.object({ fails: z.boolean().optional(), amount: z.number().optional() });
const refund = defineTool({ description: "Refunds.", input, run: () => ++runs });
const slow = defineTool({ description: "Hangs.", input, timeout: "50ms", run: () => new Promise(() => {}) });
const rules = [({ input }) => (input.fails ? Promise.reject(new Error("secret detail")) : undefined)];

let server;
let client;
beforeAll(async () => {
  server = await inProcess({ rules, agents: { agent: { model: "claude-sonnet-5-6", tools: { refund, slow } } } });
  server.model.script(obey);
  ({ client } = await server.as());
});

async function call(input) {
  const session = await openSession(client, "agent");
  await session.post(order(["refund", input]));
  await session.nth("session.status_idle");
  return toTurn(await session.events());
}

test("a rule that fails denies the call, and the turn goes on", async () => {
  const turn = await call({ fails: true });
  expect(turn).toMatchObject({
    text: "Done.",
    calls: [{ isError: true, result: expect.stringContaining("a rule failed") }],
  });
  expect(JSON.stringify(turn.events)).not.toContain("secret detail");
  expect(runs).toBe(0);
});

test("after a call whose outcome is unknown, an identical one needs a person", async () => {
  const session = await openSession(client, "agent");
  await session.post(order(["slow", { amount: 1 }], ["slow", { amount: 2 }], ["slow", { amount: 1 }]));
  const [id] = await session.waiting();
  expect(await client.get(`/v1/approvals/${id}`)).toMatchObject({ rule: "repeat", input: { amount: 1 }, remember: [] });
  expect(await session.events("agent.mcp_tool_result")).toHaveLength(2);
});

test("when the audit log cannot be written the gate throws, the call is denied, and the turn goes on", async () => {
  await query(
    server.databaseUrl,
    `
    create function refuse() returns trigger language plpgsql as $$ begin raise 'disk full'; end $$;
    create trigger refuse before insert on tenantry.audit_records for each row execute function refuse()`,
  );
  expect(await call({})).toMatchObject({
    text: "Done.",
    calls: [{ isError: true, result: expect.stringContaining("gate could not check") }],
  });
  expect(runs).toBe(0);
});
