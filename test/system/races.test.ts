// The embedded database has one connection, so only PostgreSQL lets these transactions overlap.
import { beforeAll, expect, test } from "vitest";
import { budget, dollar as model, prices, step, steps, usage } from "../support/dollar-model.ts";
import { confirm, decide, inProcess, message, obey, openSession, order, until } from "../support/index.ts";

let refunds = 0;
const refund = {
  description: "Refunds.",
  input: { type: "object" },
  approval: { by: "manager" },
  run: () => ++refunds,
};
const subagents = { helper: { description: "Helps.", system: "Help.", tools: ["step"] } };

let server;
beforeAll(async () => {
  server = await inProcess({ prices, agents: { boss: { model, tools: { step, refund }, subagents } } });
});

test("of two racing decisions one wins and the other gets 409", async () => {
  server.model.script(obey);
  const as = async (user, ...roles) => (await server.as({ user, roles })).client;
  const [ann, max, mia] = [await as("ann"), await as("max", "manager"), await as("mia", "manager")];
  const session = await openSession(ann, "boss");
  await session.post(order(["refund", {}]));
  const [id] = await session.waiting();
  const decisions = [decide(max, id), mia.beta.sessions.events.send(session.id, { events: [confirm(id, "deny")] })];
  const statuses = (await Promise.allSettled(decisions)).map(({ reason }) => (reason ? reason.status : 200));
  expect(statuses.toSorted()).toEqual([200, 409]);
  await session.nth("session.status_idle", 2);
  expect(refunds).toBe(statuses[0] === 200 ? 1 : 0);
});

test("five parallel subagents are metered exactly, and overspend by no more than the requests in flight", async () => {
  const { client } = await server.as({ tenant: "parallel", roles: ["admin"] });
  server.model.requests.length = 0;
  const calls = [1, 2, 3, 4, 5].map((n) => ({
    tool: "Agent",
    input: { subagent_type: "helper", description: "Help", prompt: `Part ${n}` },
  }));
  server.model.script((request) => {
    if (request.kind === "subagent") return { ...steps(3)(request), delayMs: 100 };
    return request.results.length > 0 ? { text: "Done.", usage } : { calls, usage };
  });
  const session = await openSession(client, "boss", { budget: budget(800) });
  await session.post(message("Go"));
  expect((await session.nth("session.status_idle")).stop_reason.type).toBe("budget_reached");
  expect(server.model.requests.length).toBeGreaterThanOrEqual(8);
  expect(server.model.requests.length).toBeLessThanOrEqual(7 + 5);

  await client.beta.sessions.update(session.id, { budget: null });
  await until(async () => (await session.texts()).includes("Done."));
  const counted = (field) => server.model.requests.reduce((sum, request) => sum + request.usage[field], 0);
  expect((await client.get("/v1/usage")).data).toEqual([
    {
      tenant: "parallel",
      requests: 22,
      cost_usd: 22,
      unpriced_requests: 0,
      ...Object.fromEntries(Object.keys(usage).map((field) => [field, counted(field)])),
    },
  ]);
});
