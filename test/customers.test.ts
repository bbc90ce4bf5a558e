import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import {
  addUser,
  asleep,
  decide,
  faultsIn,
  inProcess,
  message,
  obey,
  openRunner,
  order,
  query,
  say,
  tempDir,
  toTurn,
  until,
} from "./support/index.ts";
import { sdkServer } from "./support/mcp-server.ts";

const [SONNET, OPUS] = ["claude-sonnet-5-6", "claude-opus-5-5"];
const isPro = ({ tenant }) => tenant.vars.plan === "pro";
const tool = (name: string, more = {}) => ({
  description: name,
  input: { type: "object" },
  run() {
    ran.push(name);
    return `${name} ran`;
  },
  ...more,
});
const app = (more = {}) => ({ type: "mcp_toolset", mcp_server_name: "app", ...more });

const ran: string[] = [];
let prompts = 0;
let failures = 0;
let server;
let crm;

beforeAll(async () => {
  const skills = tempDir();
  for (const tenant of ["acme", "globex"]) {
    mkdirSync(join(skills, tenant));
    writeFileSync(
      join(skills, tenant, "SKILL.md"),
      `---\nname: policy\ndescription: The rules of ${tenant}.\n---\nBe kind.`,
    );
  }
  crm = await sdkServer([{ name: "find", inputSchema: { type: "object" } }]);
  const refund = tool("refund", {
    available: isPro,
    approval: { when: ({ input }) => input.amount > 100, by: "manager", editable: [] },
  });
  server = await inProcess({
    tenantAgents: { tools: { lookup: tool("lookup"), refund } },
    agents: {
      support: {
        model: (customer) => (failures-- > 0 ? Promise.reject(new Error("Down.")) : isPro(customer) ? OPUS : SONNET),
        system: async ({ tenant, user }) => `Prompt ${++prompts} for ${user.id} of ${tenant.id}. $& \ud83d`,
        available: ({ tenant }) => tenant.vars.plan !== "free",
        tools: { lookup: tool("lookup"), track: tool("track"), refund },
        sleepAfter: "1s",
      },
      steady: { model: SONNET, mcp: { crm: { url: crm.url } } },
      connected: {
        model: SONNET,
        mcp: ({ tenant }) =>
          tenant.id === "acme" ? { crm: { url: crm.url, headers: { "x-key": "acme-crm-secret" } } } : {},
        skills: ({ tenant }) => [join(skills, tenant.id)],
        network: ({ tenant }) => [`${tenant.id}.example`],
        builtins: { web_fetch: "ask" },
        sleepAfter: "0s",
      },
    },
  });
  server.model.script(obey);
});

const user = (tenant: string, plan: string, more = {}) =>
  addUser(server, { tenant, user: "ann", vars: { plan }, ...more });
const last = () => server.model.requests.at(-1);

describe("functions in a definition", () => {
  test("run once for a session, whose conversation stays unbroken through a sleep, a fork and a change of plan", async () => {
    const { client } = await user("once", "pro");
    const [before, seen] = [prompts, server.model.requests.length];
    const session = await openRunner(client, "support");
    await session.run(["lookup", {}]);
    expect(last()).toMatchObject({ model: OPUS, tools: ["mcp__app__lookup", "mcp__app__refund", "mcp__app__track"] });
    expect(last().system.endsWith(`Prompt ${before + 1} for ann of once. $& \ufffd`)).toBe(true);

    await user("once", "basic");
    await asleep(server.databaseUrl, session.id);
    expect(await session.run(["refund", { amount: 1 }])).toMatchObject([
      { isError: true, result: expect.stringContaining("not available") },
    ]);
    const fork = await client.post(`/v1/sessions/${session.id}/fork`);
    await client.beta.sessions.events.send(fork.id, { events: [message("Hello")] });
    await until(() => last().prompt === "Hello" && last().reply);
    const requests = server.model.requests.slice(seen);
    expect(faultsIn(requests)).toEqual([]);
    expect(new Set(requests.map(({ model, system, tools }) => JSON.stringify([model, system, tools]))).size).toBe(1);
    expect(prompts).toBe(before + 1);
    expect(await session.events("session.updated")).toEqual([]);

    await (await openRunner(client, "support")).run();
    expect(last()).toMatchObject({ model: SONNET, tools: ["mcp__app__lookup", "mcp__app__track"] });
  });

  test("a tool that stops being available is denied in a live session, even once it is approved", async () => {
    const session = await openRunner((await user("live", "pro")).client, "support");
    ran.length = 0;
    await session.post(order(["refund", { amount: 500 }]));
    const [id] = await session.waiting();
    await decide((await user("live", "basic", { user: "max", roles: ["manager"] })).client, id);
    expect((await session.nth("agent.mcp_tool_result")).content[0].text).toContain("not available");
    await session.nth("session.status_idle", 2);
    await user("live", "free");
    expect(await session.run(["lookup", {}])).toMatchObject([{ isError: true }]);
    expect(ran).toEqual([]);
  });

  test("give each tenant its own MCP servers, skills and network, and keep a header encrypted", async () => {
    const asked = async (tenant: string) => {
      const session = await openRunner((await user(tenant, "pro")).client, "connected");
      const { calls, stopReason } = await session.turn([
        "web_fetch",
        { url: "https://acme.example/", prompt: "Read." },
      ]);
      return { stopReason, result: calls[0].result, tools: last().tools, request: JSON.stringify(last().body) };
    };
    const [acme, globex] = [await asked("acme"), await asked("globex")];
    expect(acme).toMatchObject({ stopReason: "requires_action", tools: expect.arrayContaining(["mcp__crm__find"]) });
    expect(acme.request).toContain("The rules of acme.");
    expect(globex.result).toContain("not in this agent's network");
    expect(globex.request).toContain("The rules of globex.");
    expect(globex.request).not.toMatch(/mcp__crm|rules of acme/);
    expect(crm.requests[0].headers["x-key"]).toBe("acme-crm-secret");
    expect(JSON.stringify(await query(server.databaseUrl, "select * from tenantry.sessions"))).not.toContain(
      "crm-secret",
    );
  });

  test("an MCP server keeps its session when another user, with no credential for it, sends a message", async () => {
    const session = await openRunner((await user("acme", "pro")).client, "steady");
    const opened = () => crm.requests.filter(({ body }) => body.includes('"initialize"')).length;
    await session.run(["mcp__crm__find", {}]);
    const before = opened();
    const { client } = await user("acme", "pro", { user: "root", roles: ["admin"] });
    expect(toTurn(await say(client, session.id, "Hello")).stopReason).toBe("end_turn");
    expect(opened()).toBe(before);
  });

  test("that the config gains later run when an older session next wakes, and only then", async () => {
    const session = await openRunner((await user("older", "basic")).client, "support", {});
    await asleep(server.databaseUrl, session.id);
    await query(server.databaseUrl, `update tenantry.sessions set computed = null where id = '${session.id}'`);
    // Opening the stream starts a process ahead, which may use one of these up.
    failures = 2;
    expect(await session.turn()).toMatchObject({
      stopReason: "end_turn",
      error: expect.stringContaining("tried again"),
    });
    const computed = prompts;
    await asleep(server.databaseUrl, session.id);
    await session.run();
    expect(prompts).toBe(computed);
    expect(last()).toMatchObject({ model: SONNET, system: expect.stringContaining(`Prompt ${computed} for ann`) });
    expect(last().tools).not.toContain("mcp__app__refund");
  });
});

describe("a back end that acts for a user", () => {
  test("gives their session overrides, a vault and instructions, while they stay no admin", async () => {
    const backEnd = (await user("saas", "pro", { user: "backend", roles: ["admin"] })).client;
    const asAnn = backEnd.withOptions({ defaultHeaders: { "tenantry-user": "ann" } });
    const vault = await backEnd.beta.vaults.create({ display_name: "Ann" });
    const agent = { type: "agent_with_overrides", id: "support", system: "Written by the back end." };
    const session = await openRunner(asAnn, agent, { vault_ids: [vault.id] });
    await session.post(message("Hello"), {
      type: "system.message",
      content: [{ type: "text", text: "Ann is a VIP." }],
    });
    await session.nth("session.status_idle");
    expect(last().system).toMatch(/Written by the back end\.$/);
    expect(JSON.stringify(last().messages.filter(({ role }) => role === "system"))).toContain("Ann is a VIP.");

    const { client } = await user("saas", "pro");
    expect(await client.beta.sessions.retrieve(session.id)).toMatchObject({ user: "ann", vault_ids: [vault.id] });
    await expect(openRunner(client, agent)).rejects.toThrow("Only an admin");
    await expect(asAnn.beta.vaults.list()).rejects.toThrow("Only an admin");
  });

  test("narrows the tools, and their approvals stay as they were", async () => {
    const { client } = await user("narrow", "pro", { roles: ["admin"] });
    const tools = [app({ configs: [{ name: "track", enabled: false }] })];
    const session = await openRunner(client, { type: "agent_with_overrides", id: "support", tools });
    const small = await session.run(["lookup", {}], ["refund", { amount: 5 }]);
    expect(small.map(({ result }) => result)).toEqual(["lookup ran", "refund ran"]);
    expect(last().tools).toEqual(["mcp__app__lookup", "mcp__app__refund"]);
    expect((await session.turn(["refund", { amount: 500 }])).stopReason).toBe("requires_action");
    expect((await client.beta.sessions.retrieve(session.id)).agent.tools).toMatchObject([
      {
        default_config: { permission_policy: { type: "always_allow" } },
        configs: [
          { name: "track", enabled: false },
          { name: "refund", permission_policy: { type: "always_ask" } },
        ],
      },
    ]);
  });
});

test("a tenant's own agent takes the tools that the operator offers, under the operator's terms", async () => {
  const { client } = await user("own", "pro", { roles: ["admin"] });
  const create = (tools) => client.beta.agents.create({ name: "Mine", model: SONNET, tools });
  expect((await client.get("/v1/me")).offered_tools.map(({ name }) => name)).toEqual(["lookup", "refund"]);
  await expect(create([app({ configs: [{ name: "track" }] })])).rejects.toThrow("tenantAgents.tools");

  const { id } = await create([app({ default_config: { permission_policy: { type: "always_allow" } } })]);
  const session = await openRunner(client, id);
  const { calls, stopReason } = await session.turn(["lookup", {}], ["refund", { amount: 500 }]);
  expect([calls[0].result, stopReason]).toEqual(["lookup ran", "requires_action"]);

  await user("own", "basic");
  await (await openRunner(client, id)).run();
  expect(last().tools).toEqual(["mcp__app__lookup"]);
  await (await openRunner(client, (await create([])).id)).run();
  expect(last().tools).toEqual([]);
});
