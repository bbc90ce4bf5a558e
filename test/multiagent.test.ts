import { toFile } from "@anthropic-ai/sdk";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { confirm, decide, faultsIn, inProcess, openRunner, order, until } from "./support/index.ts";
import { sdkServer } from "./support/mcp-server.ts";
import { delegate, obeyAll } from "./support/roster.ts";

const [model, opus] = ["claude-sonnet-5-6", "claude-opus-5-6"];
const ask = { type: "always_ask" };
const tool = (answer, more = {}) => ({ description: answer, input: { type: "object" }, run: () => answer, ...more });
const custom = (name, description) => ({ type: "custom", name, description, input_schema: { type: "object" } });
const only = (...configs) => ({
  type: "agent_toolset_20260401",
  default_config: { enabled: false },
  configs: configs.map((config) => ({ enabled: true, ...config })),
});

let server;
let client;
let beta;
let closed = false;
const judged = [];
beforeAll(async () => {
  server = await inProcess({
    agents: {
      desk: {
        model,
        tools: { lookup: tool("Desk's.", { approval: {} }) },
        subagents: { clerk: { description: "Files.", system: "Clerk.", tools: ["lookup"] } },
        members: ["billing", "shipping", "desk"],
        // So that each wait for an approval is taken up by a new process.
        sleepAfter: "0s",
      },
      billing: {
        model: () => opus,
        system: ({ user }) => `Bill ${user.id}.`,
        available: ({ user }) => user.id !== "guest" && !closed,
        tools: {
          lookup: tool("Billing's.", { approval: {} }),
          refund: tool("", {
            description: "Refunds.",
            input: { type: "object", properties: { cents: { type: "integer" } } },
            approval: { editable: ["cents"] },
            run: ({ cents }) => `Refunded ${cents}.`,
          }),
        },
      },
      shipping: {
        model,
        tools: { lookup: tool("Shipping's."), purge: tool("Purged."), reroute: tool("Rerouted.") },
        permissions: { deny: ["mcp__app__purge"], ask: ["mcp__app__reroute"] },
      },
      coder: { model, builtins: { bash: "allow" }, network: ["git.example.com"] },
      private: { model: "our-own-model" },
    },
    rules: [({ agent, tool }) => void judged.push(`${agent} ${tool}`)],
    privateHosts: ["127.0.0.1"],
  });
  ({ client } = await server.as({ user: "root", roles: ["admin"] }));
  ({ beta } = client);
});
beforeEach(() => {
  server.model.script(obeyAll);
  server.model.requests.length = 0;
  closed = false;
});

const create = (name, more = {}) => beta.agents.create({ name, model, ...more });
const lead = (agents, more = {}) => create("Lead", { multiagent: { type: "coordinator", agents }, ...more });
const ref = ({ id, version }) => ({ type: "agent", id, version });
const requestOf = (prompt) => server.model.requests.find(({ system }) => system.includes(prompt));
const start = (agent, more = {}) => beta.sessions.create({ agent, environment_id: "default", ...more });
const refusal = (status, message) => ({ status, message: expect.stringMatching(message) });
const lastText = async (session, turns) => {
  await session.nth("session.status_idle", turns);
  return (await session.texts()).at(-1);
};

test("a coordinator delegates to two agents, one of which needs an approval", async () => {
  const crm = await sdkServer([{ name: "find", inputSchema: { type: "object" } }]);
  const researcher = await create("Researcher", {
    system: "You research.",
    model: { id: opus, effort: "low" },
    mcp_servers: [{ type: "url", name: "crm", url: crm.url }],
    tools: [
      { type: "mcp_toolset", mcp_server_name: "crm", default_config: { permission_policy: { type: "always_allow" } } },
    ],
  });
  const writer = await create("Writer", {
    system: "You write.",
    tools: [only({ name: "write", permission_policy: ask })],
  });
  const coordinator = await lead([researcher.id, { type: "agent", id: writer.id }], {
    system: "You lead.",
    tools: [custom("publish", "Publishes.")],
  });
  const session = await openRunner(client, coordinator.id);
  const write = ["write", { file_path: "report.md", content: "Found." }];
  await session.post(order(delegate("Researcher", ["find", { name: "Ada" }]), delegate("Writer", write)));
  const [waiting] = await session.waiting();
  expect(await client.get(`/v1/approvals/${waiting}`)).toMatchObject({ agent: writer.id, subagent: "Writer" });
  await session.post(confirm(waiting));
  expect(await lastText(session, 2)).toMatch(/find {"name":"Ada"}.*File created/s);

  const [led, researched, wrote] = ["You lead.", "You research.", "You write."].map(requestOf);
  expect(led).toMatchObject({ kind: "main", model, tools: ["mcp__client__publish", "Agent"] });
  expect(JSON.stringify(led.messages)).not.toContain("tenantry-coordinator");
  expect(researched).toMatchObject({ model: opus, tools: ["mcp__crm--1__find"] });
  expect(researched.body.output_config.effort).toBe("low");
  expect(wrote).toMatchObject({ model, tools: ["Write"], system: expect.stringContaining("files that you deliver") });
  expect(faultsIn(server.model.requests)).toEqual([]);

  const { data: threads } = await beta.sessions.threads.list(session.id);
  const threadOf = ({ id }) => threads.find(({ agent }) => agent.id === id);
  expect(threads).toHaveLength(3);
  expect(threadOf(researcher)).toMatchObject({
    parent_thread_id: threadOf(coordinator).id,
    agent: { name: "Researcher", version: 1, model: { id: opus }, mcp_servers: researcher.mcp_servers },
  });
  expect(threadOf(writer).usage.output_tokens).toBeGreaterThan(0);
  const { data: events } = await beta.sessions.threads.events.list(threadOf(writer).id, { session_id: session.id });
  expect(events.filter(({ type }) => type.endsWith("tool_use"))).toMatchObject([{ id: waiting, name: "write" }]);
});

test("members may have tools, servers and skills of one name, and nobody can use another's", async () => {
  const members = [];
  for (const name of ["one", "two"]) {
    const crm = await sdkServer([{ name: "find", description: `CRM ${name}`, inputSchema: { type: "object" } }]);
    crm.state.onCall = () => `Found by ${name}.`;
    const text = `---\nname: style\ndescription: A style.\n---\nThe style of ${name}.`;
    const skill = await beta.skills.create({ files: [await toFile(Buffer.from(text), "style/SKILL.md")] });
    const default_config = { permission_policy: { type: name === "one" ? "always_allow" : "always_ask" } };
    const member = await create(name, {
      system: `You are ${name}.`,
      mcp_servers: [{ type: "url", name: "crm", url: crm.url }],
      skills: [{ type: "custom", skill_id: skill.id }],
      tools: [{ type: "mcp_toolset", mcp_server_name: "crm", default_config }, custom("note", `Note ${name}`)],
    });
    members.push(member.id);
  }
  const session = await openRunner(client, (await lead(members, { tools: [only({ name: "glob" })] })).id);
  // A skill's text follows the task, so the task is read from the first message.
  server.model.script((request) => {
    const [first] = request.messages[0].content;
    return obeyAll(request.kind === "subagent" ? { ...request, prompt: first.text } : request);
  });
  const others = [["mcp__crm--2__find", {}], ["glob", { pattern: "*" }], delegate("two")];
  const { text } = await session.turn(["mcp__crm--1__find", {}], delegate("one", ["find", {}], ...others));
  expect(text).toContain("Found by one.");
  expect(text.match(/No such tool/g)).toHaveLength(4);

  await session.post(order(delegate("two", ["find", {}], ["note", {}])));
  await session.post(confirm((await session.waiting(2))[0]));
  const [custom_tool_use_id] = await session.waiting(3);
  await session.post({
    type: "user.custom_tool_result",
    custom_tool_use_id,
    content: [{ type: "text", text: "Noted." }],
  });
  expect(await lastText(session, 4)).toMatch(/Found by two.*Noted/s);
  for (const name of ["one", "two"]) {
    const { body } = requestOf(`You are ${name}.`);
    expect(body.tools.map(({ description }) => description).sort()).toEqual([`CRM ${name}`, `Note ${name}`]);
    expect(JSON.stringify(body).match(/The style of \w+/g)).toEqual([`The style of ${name}`]);
  }
  expect(JSON.stringify(server.model.requests[0].body)).not.toMatch(/style|CRM|Note one/);
});

test("any name works, a copy of the coordinator has the session's overrides, and an advisor has its model", async () => {
  const names = ["研究 (员), a", "Twin", "Twin", "twin", "-x\ny", "__proto__", "Tenantry Coordinator"];
  const members = await Promise.all(names.map((name, index) => create(name, { system: `Member ${index}.` })));
  const { id } = await lead([{ type: "advisor", model: opus }, ...members.map(ref), { type: "self" }]);
  const session = await openRunner(client, { type: "agent_with_overrides", id, system: "Overridden." });
  const called = ["研究 (员), a", "Twin", "Twin 2", "twin", "x y", "__proto__ 2", "Tenantry Coordinator 2"];
  const upgraded = ["agent", { ...delegate("Twin")[1], model: "opus" }];
  const calls = [...called, "Lead", "anthropic.advisor", "tenantry-coordinator"].map((name) => delegate(name));
  await session.run(...calls, upgraded);
  const { results } = server.model.requests.at(-1);
  expect(results.filter(({ isError }) => isError).map(({ input }) => input.subagent_type)).toEqual([
    "tenantry-coordinator",
    "Twin",
  ]);
  expect(results.at(-2).text).toContain(JSON.stringify(called).slice(0, -1));
  const started = server.model.requests.filter(({ kind }) => kind === "subagent");
  const seen = started.map(({ system, model }) => `${/Member \d|Overridden|You advise/.exec(system)} ${model}`);
  expect(seen.sort()).toEqual([
    ...names.map((_, n) => `Member ${n} ${model}`),
    `Overridden ${model}`,
    `You advise ${opus}`,
  ]);
});

test("a roster is pinned to versions, shown as typed, and can be replaced and cleared", async () => {
  const member = await create("Member", { system: "One." });
  const first = await lead([member.id, { type: "self" }, "shipping", { type: "advisor", model: opus }]);
  const shown = [ref(member), ref(first), ref({ id: "shipping", version: 1 }), { type: "advisor", model: opus }];
  expect(first.multiagent).toEqual({ type: "coordinator", agents: shown });
  expect((await beta.agents.update(first.id, { multiagent: first.multiagent })).version).toBe(1);

  await beta.agents.update(member.id, { system: "Two." });
  const renamed = await beta.agents.update(first.id, { name: "Chief" });
  expect(renamed.multiagent.agents.slice(0, 2)).toEqual([ref(member), ref(renamed)]);
  const { agents } = (await start(first.id)).agent.multiagent;
  expect(agents).toMatchObject([{ version: 1, system: "One." }, { name: "Chief" }, { name: "shipping" }, shown[3]]);
  expect(agents[1]).not.toHaveProperty("multiagent");

  const repinned = await beta.agents.update(first.id, { multiagent: { type: "coordinator", agents: [member.id] } });
  expect(repinned.multiagent.agents).toEqual([{ ...ref(member), version: 2 }]);
  expect((await beta.agents.update(first.id, { multiagent: null })).multiagent).toBeNull();
  expect((await beta.agents.retrieve(first.id, { version: 1 })).multiagent).toEqual(first.multiagent);
});

test("the dated form merges on an update, and its inline agent has the coordinator's tools and no prompt", async () => {
  const [type, enabled, disabled] = ["multiagent_20261001", { type: "enabled" }, { type: "disabled" }];
  const member = await create("Member");
  const { id, multiagent } = await create("Lead", {
    system: "You lead.",
    tools: [only({ name: "glob" })],
    multiagent: { type },
  });
  const subagents = { ...enabled, inline_agents: enabled, predefined_agents: [] };
  expect(multiagent).toEqual({ type, subagents, advisor: disabled, workflows: disabled });
  const session = await openRunner(client, id);
  await session.run(delegate("general-purpose"));
  const { data: threads } = await beta.sessions.threads.list(session.id);
  expect(threads.map(({ agent }) => agent.type).sort()).toEqual(["agent", "inline"]);
  expect(server.model.requests[1]).toMatchObject({ tools: ["Glob"], system: expect.not.stringContaining("You lead.") });

  const update = async (more) => (await beta.agents.update(id, { multiagent: { type, ...more } })).multiagent;
  await update({ subagents: { ...enabled, predefined_agents: [member.id] }, advisor: { ...enabled, model: opus } });
  expect(await update({ subagents: { ...enabled, inline_agents: disabled } })).toMatchObject({
    subagents: { inline_agents: disabled, predefined_agents: [ref(member)] },
    advisor: { model: opus },
  });
  await expect(update({ subagents: { ...enabled, predefined_agents: null } })).rejects.toThrow(/Name an agent/);
  await expect(update({ workflows: enabled })).rejects.toThrow(/Workflows are not supported/);
  expect(await update({ subagents: disabled, advisor: null })).toMatchObject({
    subagents: disabled,
    advisor: disabled,
  });
  expect((await update({ subagents: enabled })).subagents).toEqual(subagents);
});

test("a member that cannot be used is refused when the roster is saved, and again when a session is created", async () => {
  const [member, gone] = await Promise.all([create("Member"), create("Gone")]);
  const coordinator = await lead([gone.id]);
  await beta.agents.archive(gone.id);
  const stranger = (await server.as({ tenant: "other", roles: ["admin"] })).client;
  const foreign = await stranger.beta.agents.create({ name: "Foreign", model });
  for (const [agents, message] of [
    [[gone.id], /archived/],
    [[foreign.id], /cannot be used/],
    [["nobody"], /no agent/],
    [[{ ...ref(member), version: 2 }], /no version 2/],
    [[member.id, ref(member)], /twice/],
    [[{ type: "self" }, { type: "self" }], /twice/],
    [[coordinator.id], /one level deep/],
    [["desk"], /one level deep/],
    [[], /agents/],
    [Array(21).fill(member.id), /20/],
  ])
    await expect(lead(agents)).rejects.toMatchObject(refusal(400, message));
  await expect(lead([{ type: "advisor", model: "unknown" }])).rejects.toMatchObject(refusal(403, /tenantAgents/));
  await expect(start(coordinator.id)).rejects.toMatchObject(refusal(400, /archived/));

  const budget = { type: "limit", max_list_cost: { amount: "100", currency: "USD" } };
  await expect(start((await lead(["private"])).id, { budget })).rejects.toMatchObject(refusal(400, /our-own-model/));

  const within = async (networking) => ({
    environment_id: (await beta.environments.create({ name: "Net", config: { type: "cloud", networking } })).id,
  });
  const [open, limited] = [await within({ type: "unrestricted" }), await within({ type: "limited" })];
  const { id } = await lead(["coder"]);
  await expect(start(id, open)).rejects.toMatchObject(refusal(403, /has bash/));
  await start(id, limited);
  const connected = await create("Connected", {
    mcp_servers: [{ type: "url", name: "crm", url: "http://127.0.0.1:1/mcp" }],
    tools: [{ type: "mcp_toolset", mcp_server_name: "crm" }],
  });
  await expect(start((await lead([connected.id])).id, limited)).rejects.toMatchObject(refusal(400, /MCP server/));
});

test("a member of the config has its own functions, rules, approvals and grants", async () => {
  const session = await openRunner(client, "desk");
  const { text } = await session.turn(delegate("shipping", ["lookup", {}], ["mcp__app--2__purge", {}]));
  expect(text).toMatch(/Shipping's.*No such tool/s);
  expect(judged).toEqual(expect.arrayContaining(["desk agent", "shipping lookup"]));

  await session.post(order(delegate("billing", ["refund", { cents: 900 }], ["lookup", {}])));
  const [refund] = await session.waiting(2);
  const edit = (cents) => decide(client, refund, { result: "allow", input: { cents } });
  await expect(edit("many")).rejects.toMatchObject(refusal(400, /invalid/));
  await edit(500);
  await decide(client, (await session.waiting(3))[0], { result: "allow", remember: "tool" });
  expect(await lastText(session, 4)).toMatch(/Refunded 500.*Billing's/s);
  expect(requestOf("Bill root.").model).toBe(opus);
  expect((await session.turn(delegate("billing", ["lookup", {}]))).text).toContain("Billing's.");

  // That grant is billing's alone.
  const asking = [
    delegate("desk", ["lookup", {}]),
    delegate("clerk", ["lookup", {}]),
    delegate("shipping", ["reroute", {}]),
  ];
  await session.post(order(...asking));
  const pending = async () => (await client.get("/v1/approvals", { query: { session_id: session.id } })).data;
  const asked = await until(async () => {
    const open = (await pending()).filter(({ status }) => status === "pending");
    return open.length === 3 && open;
  });
  expect(asked.map(({ agent, subagent }) => `${agent} ${subagent}`).sort()).toEqual([
    "desk clerk",
    "desk desk",
    "shipping shipping",
  ]);
});

test("a member that is not available is left out of a new session, and cannot be started in an old one", async () => {
  const guest = (await server.as({ user: "guest" })).client;
  const { id } = await lead(["billing", "shipping"]);
  const shown = async (user) =>
    (await user.beta.sessions.create({ agent: id, environment_id: "default" })).agent.multiagent.agents;
  expect(await shown(guest)).toMatchObject([{ id: "shipping" }]);
  expect(await shown(client)).toMatchObject([{ id: "billing", model: { id: opus }, system: null }, { id: "shipping" }]);

  const session = await openRunner(client, id);
  closed = true;
  expect((await session.turn(delegate("billing"))).text).toContain("not available");
  expect(requestOf("Bill root.")).toBeUndefined();
});
