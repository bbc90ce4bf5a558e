import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { accumulateManagedAgentsEvent } from "@anthropic-ai/sdk/lib/sessions/accumulate";
import OldAnthropic from "old-client";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { z } from "zod";
import {
  cliProcesses,
  confirm,
  inProcess,
  message,
  obey,
  openRunner,
  order,
  say,
  toTurn,
  until,
} from "./support/index.ts";

const model = "claude-sonnet-5-6";
const toolset = { type: "agent_toolset_20260401" };
const ask = { type: "always_ask" };
const weather = {
  type: "custom",
  name: "weather",
  description: "The weather.",
  input_schema: { type: "object", properties: { city: { type: "string" } } },
};
const refund = {
  description: "Refunds.",
  input: { type: "object" },
  approval: { by: "manager" },
  run: () => "Refunded.",
};

let server;
let admin;
let beta;
beforeAll(async () => {
  server = await inProcess({
    agents: { support: { model, system: "Original.", tools: { refund }, sleepAfter: "100ms" } },
    rules: [({ server, input }) => (input.city === "Atlantis" ? { deny: `No, ${server}.` } : undefined)],
    privateHosts: ["127.0.0.1"],
  });
  admin = await server.as({ user: "root", roles: ["admin"] });
  ({ beta } = admin.client);
});
beforeEach(() => server.model.script(obey));

const create = (more) => beta.agents.create({ name: "Helper", model, ...more });
const overridden = (more) => openRunner(admin.client, { type: "agent_with_overrides", id: "support", ...more });

test("an update makes a version, and a session stays on the one it began with", async () => {
  const { id } = await create({ system: "One.", model: { id: model, effort: "low" }, metadata: { a: "1" } });
  const early = await openRunner(admin.client, id);
  expect(await beta.agents.update(id, { version: 1, system: "Two.", metadata: { a: null } })).toMatchObject({
    version: 2,
    metadata: {},
    name: "Helper",
  });
  expect((await beta.agents.update(id, { system: "Two." })).version).toBe(2);
  await expect(beta.agents.update(id, { version: 1, system: "Three." })).rejects.toMatchObject({ status: 409 });
  expect((await beta.agents.versions.list(id)).data.map(({ system }) => system)).toEqual(["Two.", "One."]);
  expect((await beta.agents.retrieve(id, { version: 1 })).system).toBe("One.");

  const sessions = [
    early,
    await openRunner(admin.client, id),
    await openRunner(admin.client, { type: "agent", id, version: 1 }),
  ];
  await beta.agents.archive(id);
  for (const session of sessions) await say(admin.client, session.id, "Hi");
  expect(
    server.model.requests.slice(-3).map(({ system, body }) => [system.slice(-4), body.output_config.effort]),
  ).toEqual([
    ["One.", "low"],
    ["Two.", "low"],
    ["One.", "low"],
  ]);
  await expect(openRunner(admin.client, id)).rejects.toThrow("archived");
  expect((await beta.agents.list()).data.map((agent) => agent.id)).toEqual(expect.not.arrayContaining([id]));
  await expect(beta.agents.update("support", { system: "Mine." })).rejects.toThrow("server's config");
});

test("an admin's overrides replace parts of an agent, but cannot lift the operator's approval", async () => {
  const session = await overridden({
    system: "Replaced.",
    tools: [
      { type: "mcp_toolset", mcp_server_name: "app", default_config: { permission_policy: { type: "always_allow" } } },
    ],
  });
  expect((await session.turn(["refund", {}])).stopReason).toBe("requires_action");
  expect(server.model.requests.at(-1).system).toMatch(/Replaced.$/);
  expect((await beta.agents.retrieve("support")).system).toBe("Original.");
});

test("the operator decides which models, built-ins and hosts tenants may use", async () => {
  await expect(create({ model: "unpriced" })).rejects.toThrow("tenantAgents.models");
  const strict = await inProcess({
    agents: {},
    sandbox: "none",
    tenantAgents: { models: [model], network: ["crm.example"] },
  });
  strict.model.script(obey);
  const { client } = await strict.as({ roles: ["admin"] });
  const attempt = (more) => client.beta.agents.create({ name: "a", model, ...more });
  await expect(attempt({ model: "claude-opus-5" })).rejects.toMatchObject({ status: 403 });
  await expect(attempt({ tools: [{ ...toolset, configs: [{ name: "bash" }] }] })).rejects.toThrow(
    "tenantAgents.builtins",
  );
  const mcp = {
    mcp_servers: [{ type: "url", name: "x", url: server.url }],
    tools: [{ type: "mcp_toolset", mcp_server_name: "x" }],
  };
  await expect(attempt(mcp)).rejects.toThrow("tenantAgents.network");

  const agent = await attempt({ tools: [toolset] });
  expect(agent.tools[0].configs).toMatchObject([{ name: "bash", enabled: false }]);
  const { id: environment_id } = await client.beta.environments.create({ name: "open" });
  const [fetched] = await (await openRunner(client, agent.id, { environment_id })).run([
    "web_fetch",
    { url: server.url, prompt: "Read." },
  ]);
  expect(fetched.result).toContain("not in this agent's network");
  expect(strict.model.requests[0].tools).not.toContain("Bash");
});

test("a client's tool waits, parks, and goes on with its result, without being asked twice", async () => {
  const session = await overridden({ tools: [weather] });
  const before = { processes: cliProcesses(process.pid), requests: server.model.requests.length };
  await session.post(
    order(["weather", { city: "Oslo" }], ["weather", { city: "Lima" }], ["weather", { city: "Atlantis" }]),
  );
  const [first, second] = await session.waiting();
  const parked = () => until(() => cliProcesses(process.pid).every((pid) => before.processes.includes(pid)));
  const answer = (id, text) =>
    session.post({ type: "user.custom_tool_result", custom_tool_use_id: id, content: [{ type: "text", text }] });
  await parked();
  await answer(first, "Cold.");
  expect(await session.waiting(2)).toEqual([second]);
  await expect(answer(first, "Again.")).rejects.toMatchObject({ status: 409 });
  await answer(second, "Mild.");
  await session.nth("session.status_idle", 3);

  expect((await session.events("agent.custom_tool_use")).map(({ input }) => input.city).toSorted()).toEqual([
    "Lima",
    "Oslo",
  ]);
  expect(
    server.model.requests
      .slice(before.requests)
      .map(({ results }) => results.map(({ text }) => text.replace(/.*(No, client.).*/s, "$1")).toSorted()),
  ).toEqual([[], ["Cold.", "Mild.", "No, client."]]);
  expect(
    (await admin.client.get("/v1/audit", { query: { session_id: session.id, action: "call.started" } })).data,
  ).toHaveLength(2);
});

test("the official tool runner serves a client's tool, but only once it is approved", async () => {
  const session = await openRunner(
    admin.client,
    (await create({ tools: [{ ...weather, permission_policy: ask }] })).id,
  );
  const ran = [];
  const tools = [
    betaZodTool({
      name: "weather",
      description: "",
      inputSchema: z.object({ city: z.string() }),
      run: ({ city }) => `Sunny in ${ran.push(city) && city}.`,
    }),
  ];
  const stop = new AbortController();
  const running = (async () => {
    for await (const _ of beta.sessions.events.toolRunner(session.id, { tools, signal: stop.signal }));
  })();
  await session.post(order(["weather", { city: "Oslo" }]));
  const [id] = await session.waiting();
  expect(await session.events("agent.custom_tool_use")).toEqual([]);
  await session.post(confirm(id));
  await session.nth("agent.message");
  stop.abort();
  await running;
  expect([ran, server.model.requests.at(-1).results[0].text]).toEqual([["Oslo"], "Sunny in Oslo."]);
});

test("an interrupt ends the wait for a client's tool", async () => {
  const session = await overridden({ tools: [weather] });
  await session.turn(["weather", { city: "Oslo" }]);
  await session.post({ type: "user.interrupt" });
  expect((await session.nth("session.status_idle", 2)).stop_reason.type).toBe("end_turn");
});

test("the official accumulator builds a message from deltas, and a system message reaches the model", async () => {
  server.model.script([{ text: ["Hel", "lo ", "there"], chunkDelayMs: 20 }]);
  const session = await openRunner(admin.client, "support");
  const stream = await beta.sessions.events.stream(session.id, { event_deltas: ["agent.message"] });
  await session.post(message("Hi"), { ...message("Answer in French."), type: "system.message" });
  let built;
  for await (const event of stream) {
    if (event.type === "agent.message") break;
    built = accumulateManagedAgentsEvent(built, event);
  }
  expect(built.content).toEqual([{ type: "text", text: "Hello there" }]);
  expect(JSON.stringify(server.model.requests.at(-1).messages)).toContain("Answer in French.");
});

test("the client of version 0.120 holds a conversation", async () => {
  const old = new OldAnthropic({ baseURL: server.url, apiKey: admin.key, authToken: null });
  const { id } = await old.beta.sessions.create({ agent: "support", environment_id: "default" });
  expect(toTurn(await say(old, id, "Hello")).text).toBe("Done.");
  expect((await old.beta.sessions.events.list(id)).data[0].type).toBe("user.message");
});
