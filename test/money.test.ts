import { beforeAll, expect, test } from "vitest";
import { budget, dollar as model, prices, step, steps } from "./support/dollar-model.ts";
import { connect, conversation, inProcess, message, openSession, query, say, toTurn } from "./support/index.ts";

let server;
let operator;
beforeAll(async () => {
  server = await inProcess({
    prices,
    agents: {
      solo: { model, tools: { step } },
      sleepy: { model, tools: { step }, sleepAfter: "0s" },
      unpriced: { model: "mystery" },
    },
  });
  operator = connect(server.url, server.operatorKey);
});

async function tenant(id: string, settings = {}) {
  const { client } = await server.as({ tenant: id, roles: ["admin"] });
  const set = (body) => operator.post(`/v1/tenants/${id}`, { body });
  await set(settings);
  server.model.requests.length = 0;
  return { client, set };
}

const sql = (statement: string) => query(server.databaseUrl, statement);

test.each(["solo", "sleepy"])(
  "at its budget a %s session goes idle, and raising the budget resumes the turn",
  async (agent) => {
    const { client } = await tenant(agent);
    server.model.script(steps(3));
    const session = await openSession(client, agent, { budget: budget(150) });
    await session.post(message("Go"));
    expect((await session.nth("session.status_idle")).stop_reason).toEqual({ type: "budget_reached" });
    expect((await session.events()).at(-2)).toMatchObject({
      usage: { list_cost: { amount: "200" } },
      budget: budget(150),
    });
    expect(server.model.requests).toHaveLength(2);
    expect((await client.beta.sessions.retrieve(session.id)).last_outcome).toBe("over_session_budget");
    expect((await client.get("/v1/budgets")).data).toMatchObject([
      { tenant: agent, usd_per_month: null, spent_usd: 2, left_usd: null, stopped_sessions: 1 },
    ]);

    const raise = (cents) => client.beta.sessions.update(session.id, { budget: cents && budget(cents) });
    await expect(raise(200)).rejects.toThrow("greater than");
    await raise(250);
    expect((await session.nth("session.status_idle", 2)).stop_reason.type).toBe("budget_reached");
    await raise(null);
    expect((await session.nth("session.status_idle", 3)).stop_reason.type).toBe("end_turn");
    expect(server.model.requests).toHaveLength(4);
    expect(conversation(server.model.requests[3]).filter((line) => line === "result: ok")).toHaveLength(3);
    expect(await session.events("session.error")).toEqual([]);
  },
);

test("a tenant's monthly cap holds across its sessions, and lifts when it is raised or the month is over", async () => {
  const { client, set } = await tenant("monthly", { limits: { usd_per_month: 1 } });
  server.model.script(steps(0));
  const start = async () => {
    const session = await openSession(client, "solo");
    await session.post(message("Go"));
    return { ...session, stop: async (n = 1) => (await session.nth("session.status_idle", n)).stop_reason.type };
  };
  expect(await (await start()).stop()).toBe("end_turn");
  const second = await start();
  expect(await second.stop()).toBe("budget_reached");
  const budgets = async (as = client) => (await as.get("/v1/budgets")).data;
  expect(await budgets()).toMatchObject([{ usd_per_month: 1, spent_usd: 1, left_usd: 0, stopped_sessions: 1 }]);
  expect((await budgets(operator)).map(({ tenant }) => tenant)).toEqual(expect.arrayContaining(["monthly"]));
  expect((await client.get("/v1/sessions?last_outcomes[]=over_tenant_budget")).data).toMatchObject([{ id: second.id }]);
  await set({ limits: { usd_per_month: 2 } });
  expect(await second.stop(2)).toBe("end_turn");

  const [third, fourth] = [await start(), await start()];
  expect([await third.stop(), await fourth.stop()]).toEqual(["budget_reached", "budget_reached"]);
  await fourth.post({ type: "user.interrupt" });
  expect(await fourth.stop(2)).toBe("end_turn");
  await sql("update tenantry.monthly_spend set month = '2000-01'; notify tenantry, 'limits '");
  expect(await third.stop(2)).toBe("end_turn");
  expect(server.model.requests).toHaveLength(3);
  expect(await budgets()).toMatchObject([{ spent_usd: 1, left_usd: 1, stopped_sessions: 0 }]);
});

test("a budget on a model with no known price is refused, and its usage is never counted as free", async () => {
  const { client, set } = await tenant("mystery");
  server.model.script(() => "Hi.");
  await expect(openSession(client, "unpriced", { budget: budget(100) })).rejects.toThrow("no known price");
  const { id } = await openSession(client, "unpriced");
  await say(client, id, "Hello");
  expect((await client.get("/v1/usage")).data).toMatchObject([{ unpriced_requests: 1 }]);

  await set({ limits: { usd_per_month: 100 } });
  await expect(openSession(client, "unpriced")).rejects.toThrow("no known price");
  expect(toTurn(await say(client, id, "Again")).error).toContain("no known price");
  expect(server.model.requests).toHaveLength(1);
});

test("usage is grouped as asked, and an admin sees only their own tenant's", async () => {
  const { client } = await tenant("grouped");
  server.model.script(steps(0));
  const bob = (await server.as({ tenant: "grouped", user: "bob" })).client;
  for (const [as, agent] of [
    [client, "solo"],
    [bob, "solo"],
    [bob, "sleepy"],
  ])
    await say(as, (await openSession(as, agent)).id, "Go");
  const by = async (group_by, as = client) => (await as.get("/v1/usage", { query: { group_by } })).data;
  expect(await by("user")).toMatchObject([
    { user: "bob", cost_usd: 2 },
    { user: "user", cost_usd: 1 },
  ]);
  expect(await by("agent")).toMatchObject([{ agent: "sleepy" }, { agent: "solo", requests: 2 }]);
  expect(await by("model,day")).toContainEqual(
    expect.objectContaining({ model, day: expect.stringMatching(/^\d{4}-\d\d-\d\d$/) }),
  );
  expect(await by("tenant")).toHaveLength(1);
  expect(await by("user", operator)).toContainEqual(
    expect.objectContaining({ tenant: "grouped", user: "user", requests: 1 }),
  );
  await expect(by("user", bob)).rejects.toMatchObject({ status: 403 });
});

test("a tenant's own model key is used for it alone, and is stored encrypted and never shown", async () => {
  const { client, set } = await tenant("own", { model_key: "sk-their-own" });
  server.model.script(() => "Hi.");
  const { id } = await openSession(client, "solo");
  await say(client, id, "Hello");
  const visible = [await set({}), await client.get("/v1/audit"), await sql("select * from tenantry.tenants")];
  expect(JSON.stringify(visible)).not.toContain("sk-their-own");
  await set({ model_key: null });
  await say(client, id, "Hello");
  expect(server.model.requests.map(({ headers }) => headers["x-api-key"])).toEqual(["sk-their-own", "scripted"]);
});
