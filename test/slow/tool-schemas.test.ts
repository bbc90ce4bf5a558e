import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import { beforeAll, expect, test } from "vitest";
import { z } from "zod";
import { toolServers } from "../../src/harness/tool-servers.ts";
import { asleep, bareQuery, decide, inProcess, obey, openRunner, order, say, toTurn, until } from "../support/index.ts";
import { sdkServer } from "../support/mcp-server.ts";

const model = "claude-sonnet-5-6";
const text = { type: "string" };
const object = (properties, more = {}) => ({ type: "object", properties, ...more });
const pair = { type: "array", items: [text, { type: "number" }] };
const shownPair = { type: "array", prefixItems: pair.items };
const long = `${"Long. ".repeat(16_000)}End.`;

const ruled = [];
let server;
let client;
beforeAll(async () => {
  const tools = {
    search: {
      description: long,
      input: object(
        { $filter: text, "Order Number": text, pair },
        { $schema: "http://json-schema.org/draft-07/schema#" },
      ),
      approval: { editable: ["Order Number"] },
      run: (input) => input,
    },
    blank: { description: "Says nothing.", input: z.object({}), run: () => "" },
  };
  const odd = { description: "Odd.", input: z.object({}).meta({ examples: "none" }), run: () => "" };
  const output = object({ "Grand Total": pair }, { required: ["Grand Total"] });
  server = await inProcess({
    agents: { agent: { model, tools }, odd: { model, tools: { odd }, sleepAfter: "0s" }, report: { model, output } },
    rules: [({ input }) => void ruled.push(input)],
    privateHosts: ["127.0.0.1"],
  });
  server.model.script(obey);
  ({ client } = await server.as({ tenant: "acme", user: "ann", roles: ["admin"] }));
});

const offered = () => server.model.requests.at(-1).body.tools ?? [];
const shown = (name) => offered().find((tool) => tool.name === name);
const errors = async (session) => (await session.events("session.error")).map(({ error }) => error.message);
const withServer = (url, more = []) => ({
  type: "agent_with_overrides",
  id: "odd",
  mcp_servers: [{ type: "url", name: "crm", url }],
  tools: [
    { type: "mcp_toolset", mcp_server_name: "crm", default_config: { permission_policy: { type: "always_allow" } } },
    ...more,
  ],
});

test("the CLI drops a tool for a top-level name, drops such a name from a branch, and normalizes deeper ones", async () => {
  const bad = object({ "a b": text });
  const schemas = {
    top: bad,
    branch: { type: "object", allOf: [bad] },
    deep: object({ a: object({ "a b": text, "（b）": text }) }),
  };
  const tools = Object.entries(schemas).map(([name, inputSchema]) => ({ name, inputSchema }));
  const direct = new McpServer({ name: "raw", version: "1" }, { capabilities: { tools: {} } });
  direct.server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
  const mcpServers = {
    raw: { type: "sdk", name: "raw", instance: direct },
    ...toolServers(tools.map((tool) => ({ ...tool, server: "app", description: "" }))),
  };
  const { model } = await bareQuery(["Done."], { tools: [], mcpServers, env: { ENABLE_TOOL_SEARCH: "false" } });
  const names = ({ properties }) => Object.keys(properties.a?.properties ?? properties);
  expect(Object.fromEntries(model.requests[0].body.tools.map((tool) => [tool.name, names(tool.input_schema)]))).toEqual(
    {
      mcp__raw__branch: [],
      mcp__raw__deep: ["a b", "(b)"],
      mcp__app__top: [expect.stringMatching(/^a_b_/)],
      mcp__app__branch: [expect.stringMatching(/^a_b_/)],
      mcp__app__deep: ["a b", expect.stringMatching(/^b_/)],
    },
  );
});

test("a tool with a tuple, odd names and a long description works, and only the model sees stand-ins", async () => {
  const session = await openRunner(client, "agent");
  await session.run(["blank", {}]);
  expect(server.model.requests.at(-1).results[0].text).toContain("returned no value");
  const { description, input_schema } = shown("mcp__app__search");
  expect(description).toBe(long);
  expect(input_schema.properties.pair).toEqual(shownPair);

  const [filter, number] = Object.keys(input_schema.properties);
  const input = { $filter: "open", "Order Number": "A-1" };
  await session.post(order(["search", { [filter]: "open", [number]: "A-1" }]));
  const [id] = await session.waiting(2);
  expect((await client.get("/v1/approvals")).data).toMatchObject([{ id, input }]);
  expect(ruled.at(-1)).toEqual(input);
  await decide(client, id, { result: "allow", input: { "Order Number": "B-2" } });
  const { content } = await session.nth("agent.mcp_tool_result", 2);
  expect(JSON.parse(content[0].text)).toEqual({ ...input, "Order Number": "B-2" });
  const recorded = JSON.stringify([await session.events("agent.mcp_tool_use"), await client.get("/v1/audit")]);
  expect(recorded).toContain("$filter");
  expect(recorded).not.toContain(filter);
  await session.nth("session.status_idle", 3);
});

test("an output with a tuple and an odd name is shown as draft 2020-12, and checked against the original", async () => {
  const session = await openRunner(client, "report");
  server.model.script(({ body, results }) => {
    const [name] = body.tools[0].input_schema.required;
    const value = [
      [1, "EUR"],
      ["EUR", 1],
    ][results.length];
    return value ? { calls: [{ tool: "structured_output", input: { [name]: value } }] } : "Done.";
  });
  const turn = await session.turn().finally(() => server.model.script(obey));
  expect(turn.calls.map(({ isError }) => isError)).toEqual([true, false]);
  expect(turn.output).toEqual({ "Grand Total": ["EUR", 1] });
  const { input_schema } = shown("StructuredOutput");
  expect(new Ajv2020().validateSchema(input_schema)).toBe(true);
  expect(Object.values(input_schema.$defs.output.properties)).toMatchObject([shownPair]);
});

test("a config tool that the model cannot be given still loads, and is named once", async () => {
  const session = await openRunner(client, "odd");
  await say(client, session.id, "Hello");
  await asleep(server.databaseUrl, session.id);
  expect(toTurn(await say(client, session.id, "Again"))).toMatchObject({ text: "Done." });
  expect(await errors(session)).toEqual([expect.stringMatching(/"odd" is left out.*examples must be array/)]);
});

test.each([
  ["properties/a/type", { input_schema: object({ a: { type: "int" } }) }],
  ["over the limit", { description: "x".repeat(100_001) }],
])("a client tool that the model cannot be given is refused by name: %s", async (reason, more) => {
  const tools = [{ type: "custom", name: "mine", description: "Mine.", input_schema: object({}), ...more }];
  await expect(client.beta.agents.create({ name: "a", model, tools })).rejects.toThrow(
    new RegExp(`400.*The tool mine cannot be used.*${reason}`),
  );
});

test("a server's tools outlast its outage, in a fork too, and one that is skipped is named once", async () => {
  const remote = await sdkServer([
    { name: "find", inputSchema: object({ 订单: pair }), outputSchema: { description: "Anything." } },
    { name: "typo", inputSchema: object({ a: { type: "int" } }) },
  ]);
  const mine = { type: "custom", name: "mine", description: "Mine.", input_schema: object({ pair }) };
  const session = await openRunner(client, withServer(remote.url, [mine]));
  await say(client, session.id, "Hello");
  const before = offered();
  expect(shown("mcp__client__mine").input_schema).toEqual(object({ pair: shownPair }));
  const [name] = Object.keys(shown("mcp__crm__find").input_schema.properties);
  const find = ["find", { [name]: ["A"] }];
  await asleep(server.databaseUrl, session.id);
  await until(() => remote.sessions.size === 0);

  // After a 503, each call would be retried for 30 seconds.
  remote.state.intercept = (_, response) => response.writeHead(500).end();
  const down = [{ isError: true, result: expect.stringMatching(/MCP server crm failed.*500.*did not run/) }];
  expect(await session.run(find)).toMatchObject(down);
  expect(offered()).toEqual(before);
  await asleep(server.databaseUrl, session.id);
  const fork = await client.post(`/v1/sessions/${session.id}/fork`);
  expect(toTurn(await say(client, fork.id, order(find).content[0].text)).calls).toMatchObject(down);

  remote.state.intercept = () => false;
  expect(await session.run(find)).toMatchObject([{ result: 'find {"订单":["A"]}' }]);
  expect(offered()).toEqual(before);
  expect(await errors(session)).toEqual([
    expect.stringContaining('"typo" is left out'),
    expect.stringContaining("Calls of its tools fail until it is back"),
  ]);
});

test("a live session takes up the tools of a server that comes back with as many, but others", async () => {
  const remote = await sdkServer([{ name: "old", inputSchema: object({}) }], { endpoint: "/messages" });
  const first = await openRunner(client, { ...withServer(remote.url), id: "agent" });
  expect(await first.run(["old", {}])).toMatchObject([{ result: "old {}" }]);

  // A fork has no process, so it wakes with the stored listing.
  remote.state.intercept = ({ method }, response) => response.writeHead(method === "GET" ? 401 : 405).end();
  const { id } = await client.post(`/v1/sessions/${first.id}/fork`);
  expect(await say(client, id, "Hello")).toContainEqual(
    expect.objectContaining({ error: expect.objectContaining({ type: "mcp_authentication_failed_error" }) }),
  );
  expect(offered()).toMatchObject([{ name: "mcp__crm__old" }]);
  Object.assign(remote.state, { intercept: () => false, tools: [{ name: "new", inputSchema: object({}) }] });
  await say(client, id, "Again");
  expect(server.model.requests.at(-1).tools).toEqual(["mcp__crm__new"]);
});
