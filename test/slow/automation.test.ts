import { beforeAll, expect, test } from "vitest";
import { decide, inProcess, loopbackServer, message, obey, openRunner, query, until } from "../support/index.ts";

const refund = {
  description: "Refunds.",
  input: { type: "object" },
  approval: { by: "manager" },
  run: () => "Refunded.",
};
const whoami = { description: "Says who asks.", input: { type: "object" }, run: (_, { user }) => user.id };
const config = {
  agents: { support: { model: "claude-sonnet-5-6", tools: { refund, whoami } } },
  privateHosts: ["127.0.0.1"],
};

let server;
beforeAll(async () => {
  server = await inProcess(config);
  const second = await inProcess(config, { TENANTRY_DATABASE_URL: server.databaseUrl });
  for (const { model } of [server, second]) model.script(obey);
});
const adminOf = async (tenant) => (await server.as({ tenant, user: "root", roles: ["admin", "manager"] })).client;

test("a manager is told that an approval waits, by a signed webhook that is retried, and only for their own tenant", async () => {
  const [client, other] = [await adminOf("hooked"), await adminOf("other")];
  const receiver = await loopbackServer((_, response) =>
    response.writeHead(receiver.requests.length === 1 ? 500 : 204).end(),
  );
  const { webhooks } = client.beta.organization;
  const { id, signing_secret: key } = await webhooks.create({
    url: receiver.url,
    enabled_events: ["session.requires_action"],
  });
  await (await openRunner(other, "support")).turn(["refund", {}]);
  const session = await openRunner((await server.as({ tenant: "hooked" })).client, "support");
  await session.turn(["refund", {}]);

  await until(() => receiver.requests.length === 2);
  const [first, second] = receiver.requests.map(({ body, headers }) =>
    client.beta.webhooks.unwrap(body, { headers, key }),
  );
  expect(second).toEqual(first);
  expect(first).toMatchObject({
    type: "event",
    data: { type: "session.requires_action", id: session.id, session_id: session.id },
  });
  expect(JSON.stringify((await webhooks.list()).data)).not.toContain(key);

  const { signing_secret: newKey } = await webhooks.regenerateSigningSecret(id);
  await webhooks.update(id, { enabled_events: ["session.status_idled"] });
  await decide(client, first.data.event_ids[0]);
  const { body, headers } = await until(() => receiver.requests[2]);
  expect(client.beta.webhooks.unwrap(body, { headers, key: newKey }).data.type).toBe("session.status_idled");
  expect(() => client.beta.webhooks.unwrap(body, { headers, key })).toThrow();
  await webhooks.delete(id);
  await expect(webhooks.create({ url: "http://hooks.example", enabled_events: ["session.created"] })).rejects.toThrow(
    "https",
  );
});

test("a deployment fires once across hosts, as its admin, and can be paused, resumed and run now", async () => {
  const client = await adminOf("scheduled");
  const { deployments, deploymentRuns, sessions } = client.beta;
  const schedule = { type: "cron", expression: "0 0 29 2 *", timezone: "Asia/Tokyo" };
  const plan = {
    name: "Leap",
    agent: "support",
    environment_id: "default",
    initial_events: [message('[{"tool":"whoami","input":{}}]')],
  };
  for (const wrong of [
    { expression: "* * * * * *" },
    { expression: "61 * * * *" },
    { expression: "0 0 30 2 *" },
    { timezone: "Mars/Olympus" },
  ])
    await expect(deployments.create({ ...plan, schedule: { ...schedule, ...wrong } })).rejects.toThrow(
      "cannot be scheduled",
    );
  const { id } = await deployments.create({ ...plan, schedule });
  const comeDue = () =>
    query(
      server.databaseUrl,
      `update tenantry.records set due_at = now() - interval '1 day' where id = '${id}' and due_at is not null returning id`,
    );
  const runs = async (more = {}) => (await deploymentRuns.list({ deployment_id: id, ...more })).data;
  const receiver = await loopbackServer((_, response) => response.writeHead(204).end());
  await client.beta.organization.webhooks.create({ url: receiver.url, enabled_events: ["deployment_run.started"] });

  await comeDue();
  const [run] = await until(async () => (await runs()).length > 0 && runs());
  const result = await until(
    async () => (await sessions.events.list(run.session_id, { types: ["agent.mcp_tool_result"] })).data[0],
  );
  expect(result.content[0].text).toBe("root");
  expect(JSON.parse((await until(() => receiver.requests[0])).body).data.deployment_run_id).toBe(run.id);
  expect((await deployments.retrieve(id)).schedule).toMatchObject({
    last_run_at: expect.any(String),
    upcoming_runs_at: Array(5).fill(expect.stringContaining("-02-28T15:00")),
  });

  expect(await deployments.pause(id)).toMatchObject({ status: "paused", schedule: { upcoming_runs_at: [] } });
  expect(await comeDue()).toEqual([]);
  await deployments.run(id);
  await deployments.unpause(id);
  await comeDue();
  await until(async () => (await runs()).length >= 3);
  expect((await runs()).map(({ trigger_context }) => trigger_context.type)).toEqual(["schedule", "manual", "schedule"]);
  expect((await sessions.list({ deployment_id: id })).data).toHaveLength(3);

  const agent = await client.beta.agents.create({ name: "a", model: "claude-sonnet-5-6" });
  await deployments.update(id, { agent: agent.id });
  await client.beta.agents.archive(agent.id);
  expect(await deployments.run(id)).toMatchObject({
    session_id: null,
    error: { message: expect.stringContaining("archived") },
  });
  expect(await runs({ has_error: true })).toHaveLength(1);
  await deployments.archive(id);
  expect(await comeDue()).toEqual([]);
});
