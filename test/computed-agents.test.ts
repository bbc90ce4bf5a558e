// What the gateway makes of an agent's functions. customers.test.ts runs such agents.
import { beforeAll, expect, test } from "vitest";
import { runDueDeployments } from "../src/sessions/manage/deployments.ts";
import { gatewayAlone, message } from "./support/gateway.ts";
import { addUser } from "./support/index.ts";

const model = "claude-sonnet-5-6";
const FAULTS = {
  throws: [{ system: () => Promise.reject(new Error("password=hunter2")) }, "agents.throws.system threw an error"],
  forgets: [{ system: () => {} }, "agents.forgets.system gave a wrong value. It is missing"],
  long: [{ system: () => "x".repeat(1_000_001) }, "agents.long.system gave over 1000000 characters"],
  vague: [{ available: ({ tenant }) => tenant.vars.plan }, "agents.vague.available gave a wrong value"],
  host: [{ network: () => ["https://a.example"] }, "agents.host.network gave a wrong value. [0] is not a host"],
  name: [{ mcp: () => ({ app: { url: "https://a.example" } }) }, "app is not a usable name"],
  when: [{ mcp: () => ({ crm: { url: "https://a.example", tools: { find: { when: () => true } } } }) }, 'in "rules"'],
  skill: [{ skills: () => ["/no/such/folder"] }, "agents.skill.skills named a skill that cannot be read"],
  hangs: [{ model: ({ user }) => (user.id === "hung" ? new Promise(() => {}) : model) }, "agents.hangs.model hung"],
};

let gateway;
beforeAll(async () => {
  gateway = await gatewayAlone("embedded", {
    tenantAgents: { tools: { odd: { description: "Odd.", input: { type: "object" }, available: () => 1, run() {} } } },
    agents: {
      plain: { model, system: "For all." },
      paid: {
        model,
        system: ({ tenant, user }) => `Secret of ${tenant.id} for ${user.id}.`,
        available: ({ tenant }) => tenant.vars.plan === "paid",
      },
      ...Object.fromEntries(
        Object.entries(FAULTS).map(([id, [parts]]) => [
          id,
          { model, available: ({ tenant }) => tenant.id === "faulty", ...parts },
        ]),
      ),
    },
  });
  gateway.options.log.level = "silent";
});

const create = ({ client }, agent: string) => client.beta.sessions.create({ agent, environment_id: "default" });

test("an agent that is not available is like one that does not exist, and is in no list", async () => {
  const admin = await addUser(gateway, { tenant: "lapsed", roles: ["admin"], vars: { plan: "paid" } });
  const { beta } = admin.client;
  const session = await create(admin, "paid");
  const job = { name: "Daily", agent: "paid", environment_id: "default", initial_events: [message("Go")] };
  const deployment = await beta.deployments.create(job);
  expect(await beta.deployments.run(deployment.id)).toMatchObject({ error: null });

  await addUser(gateway, { tenant: "lapsed", vars: { plan: "free" } });
  const [hidden, unknown] = await Promise.all(["paid", "void"].map((id) => create(admin, id).catch((error) => error)));
  expect([hidden.status, hidden.error.error.message]).toEqual([
    404,
    unknown.error.error.message.replace("void", "paid"),
  ]);
  for (const refused of [
    () => beta.agents.retrieve("paid"),
    () => beta.agents.versions.list("paid"),
    () => beta.deployments.create(job),
    () => admin.client.post(`/v1/sessions/${session.id}/fork`),
  ])
    await expect(refused()).rejects.toMatchObject({ status: 404 });
  expect((await beta.deployments.run(deployment.id)).error.message).toContain('There is no agent "paid"');
  expect((await beta.agents.list()).data.map(({ id }) => id)).toEqual(["plain"]);
  expect((await admin.client.get("/v1/me")).agents.map(({ id }) => id)).toEqual(["plain"]);
});

test("a computed prompt is shown to admins only, and a string to everyone", async () => {
  const ann = await addUser(gateway, { tenant: "acme", user: "ann", vars: { plan: "paid" } });
  const { client } = await addUser(gateway, { tenant: "acme", user: "root", roles: ["admin"] });
  const session = await create(ann, "paid");
  const hers = [
    session,
    await ann.client.beta.sessions.list(),
    await ann.client.beta.sessions.update(session.id, { title: "Mine" }),
    await ann.client.post(`/v1/sessions/${session.id}/fork`),
    await client.beta.sessions.retrieve(session.id, {}, { headers: { "tenantry-user": "ann" } }),
  ].map((answer) => answer.data ?? answer);
  expect(JSON.stringify(hers)).not.toContain("Secret");
  expect((await client.beta.sessions.retrieve(session.id)).agent.system).toBe("Secret of acme for ann.");
  expect((await client.beta.agents.retrieve("paid")).system).toBe("Secret of acme for root.");
  expect((await create(ann, "plain")).agent.system).toBe("For all.");
  expect((await create({ client }, "paid")).revision).not.toBe(session.revision);
});

test("a schedule's session gets what the functions give for its owner", async () => {
  const { client } = await addUser(gateway, {
    tenant: "timed",
    user: "root",
    roles: ["admin"],
    vars: { plan: "paid" },
  });
  const schedule = { type: "cron", expression: "0 0 1 1 *", timezone: "UTC" };
  const { id } = await client.beta.deployments.create({
    name: "Yearly",
    agent: "paid",
    environment_id: "default",
    initial_events: [message("Go")],
    schedule,
  });
  await gateway.db.queries
    .updateTable("records")
    .set({ due_at: new Date(0) })
    .where("id", "=", id)
    .execute();
  await runDueDeployments(gateway.options);
  expect((await client.beta.sessions.list()).data).toMatchObject([{ agent: { system: "Secret of timed for root." } }]);
});

test("a function that fails is named to an admin who asks for its agent, and troubles no agent of the tenant's own", async () => {
  const admin = await addUser(gateway, { tenant: "faulty", user: "root", roles: ["admin"] });
  const { agents } = admin.client.beta;
  await expect(agents.retrieve("throws")).rejects.toMatchObject({ status: 503 });
  const tools = [{ type: "mcp_toolset", mcp_server_name: "app" }];
  await expect(create(admin, (await agents.create({ name: "A", model, tools })).id)).rejects.toThrow(
    "tenantAgents.tools.odd",
  );
  expect(await create(admin, (await agents.create({ name: "B", model })).id)).toMatchObject({ status: "idle" });
  await expect(create(admin, "mistyped")).rejects.toMatchObject({ status: 404 });
});

test.each(Object.entries(FAULTS))("a function's fault fails that session alone, by name: %s", async (id, [, said]) => {
  const user = await addUser(gateway, { tenant: "faulty", user: id === "hangs" ? "hung" : "ann", vars: { plan: "x" } });
  const failing = create(user, id).catch((error) => error);
  const other = await create(user, "plain");
  const { status, error } = await failing;
  expect([status, error.error.message]).toEqual([503, expect.stringContaining(said)]);
  expect(error.error.message).not.toMatch(/hunter2|no\/such/);
  expect((await user.client.beta.sessions.list({ agent_id: id })).data).toEqual([]);
  expect(other.status).toBe("idle");
});
