import { expect, test } from "vitest";
import { eventsAfter } from "../../src/testing/turn.ts";
import { asleep, confirm, inProcess, say, toTurn } from "../support/index.ts";
import { delegate, obeyAll } from "../support/roster.ts";

const model = "claude-sonnet-5-6";
const lookup = { description: "Looks.", input: { type: "object" }, run: () => "Found." };
const [tool, input] = delegate("billing", ["lookup", {}]);

test("a session follows its config as a roster is added and taken out, and a lost member is named", async () => {
  let env = {};
  const serve = async (agents) => {
    const server = await inProcess({ agents }, env);
    env = { TENANTRY_DATABASE_URL: server.databaseUrl };
    server.model.script(obeyAll);
    const { client } = await server.as({ roles: ["admin"] });
    const send = async ({ id }) => toTurn(await say(client, id, JSON.stringify([{ tool, input }])));
    return { ...server, beta: client.beta, send };
  };
  const billing = { model, system: ({ user }) => `Bill ${user.id}.`, tools: { lookup } };

  const first = await serve({ desk: { model }, billing });
  const lead = await first.beta.agents.create({
    name: "Lead",
    model,
    multiagent: { type: "coordinator", agents: ["billing"] },
  });
  const [desk, led] = await Promise.all(
    ["desk", lead.id].map((agent) => first.beta.sessions.create({ agent, environment_id: "default" })),
  );
  expect((await first.send(desk)).text).toContain("No such tool");
  await first.close();

  const second = await serve({ desk: { model, members: ["billing"] }, billing });
  expect((await second.send(desk)).text).toContain("Found.");
  expect((await second.beta.sessions.retrieve(desk.id)).agent.multiagent.agents).toMatchObject([{ id: "billing" }]);
  await second.close();

  const third = await serve({ desk: { model, tools: { lookup } } });
  expect((await third.send(desk)).text).toContain("No such tool");
  expect(third.model.requests[0].tools).toEqual(["mcp__app__lookup"]);
  expect((await third.beta.sessions.retrieve(desk.id)).agent.multiagent).toBeNull();
  expect((await third.send(led)).error).toContain('The member "billing" is no longer in the config');
});

test("a member's approved call runs, though the roster has changed while it waited", async () => {
  const billing = { model, tools: { lookup: { ...lookup, approval: {} } } };
  const serve = async (members, env) => {
    const server = await inProcess(
      { agents: { desk: { model, members, sleepAfter: "0s" }, billing, sales: billing } },
      env,
    );
    server.model.script(obeyAll);
    return { ...server, ...(await server.as({ roles: ["admin"] })) };
  };
  const first = await serve(["billing"]);
  const { id } = await first.client.beta.sessions.create({ agent: "desk", environment_id: "default" });
  const [waiting] = (await say(first.client, id, JSON.stringify([{ tool, input }]))).at(-1).stop_reason.event_ids;
  await asleep(first.databaseUrl, id);
  await first.close();

  const { client } = await serve(["sales", "billing"], { TENANTRY_DATABASE_URL: first.databaseUrl });
  const allow = () => client.beta.sessions.events.send(id, { events: [confirm(waiting)] });
  expect(toTurn(await eventsAfter(client, id, allow)).text).toContain("Found.");
});
