// Runs your config on the real server and the real Agent SDK. Only the model is scripted, so no key is needed.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { testServer } from "tenantry/testing";

const server = await testServer("./tenantry.config.ts", { script: [] });
after(() => server.close());

test("a customer's order is found, and another tenant's is not", async () => {
  server.model.script(({ results }) =>
    results.length > 0 ? "Here you are." : { calls: [{ tool: "lookup", input: { order: "A-1" } }] },
  );
  const ask = async (tenant) => {
    const customer = await server.as({ tenant, user: "alice" });
    const session = await customer.session("support");
    return session.send("Where is order A-1?");
  };

  assert.match((await ask("acme")).calls[0].result, /delivered/);
  assert.match((await ask("globex")).calls[0].result, /no such order/);
});

test("the agent can load the returns policy", async () => {
  server.model.script([{ calls: [{ tool: "skill", input: { skill: "returns-policy" } }] }, "Within 30 days."]);
  const session = await (await server.as()).session("support");
  await session.send("Can I send it back?");

  assert.match(JSON.stringify(server.model.requests.at(-1).messages), /returned within 30 days/);
});
