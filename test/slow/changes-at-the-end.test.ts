import { expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../../src/index.ts";
import {
  asleep,
  confirm,
  connect,
  faultsIn,
  inProcess,
  message,
  metric,
  obey,
  openSession,
  order,
  say,
  toTurn,
} from "../support/index.ts";
import { sdkServer } from "../support/mcp-server.ts";

const tool = (description, approval = undefined) =>
  defineTool({ description, input: z.object({}), approval, run: () => "ok" });
const configOf = (agent) => ({ agents: { agent: { model: "claude-sonnet-5-6", sleepAfter: "50ms", ...agent } } });
const systemBlocks = ({ messages }) => messages.flatMap(({ role, content }) => (role === "system" ? content : []));

/** A session, and a way to go on with it on a new server whose agent has been edited. */
async function openEditable(agent) {
  let server = await inProcess(configOf(agent));
  const { key, client } = await server.as({ roles: ["admin"] });
  const session = await openSession(client, "agent");
  server.model.script(obey);
  const { requests } = server.model;
  async function edit(edited) {
    await server.close();
    server = await inProcess(configOf(edited), { TENANTRY_DATABASE_URL: session.databaseUrl });
    server.model.script((request) => {
      requests.push(request);
      return obey(request);
    });
    return { server, client: connect(server.url, key) };
  }
  session.databaseUrl = server.databaseUrl;
  return { server, client, session, requests, edit };
}

test("an edited prompt and tool list reach a parked session at the end, once, and the session reports them", async () => {
  const asks = tool("Asks.", {});
  const { client, session, requests, edit } = await openEditable({
    system: "Be brief.",
    tools: { asks, gone: tool("Goes."), reworded: tool("Old words.") },
  });
  await session.post(order(["asks", {}]));
  const [call] = await session.waiting();
  const before = await client.beta.sessions.retrieve(session.id);

  const next = await edit({ system: "Be kind.", tools: { asks, reworded: tool("New words."), added: tool("New.") } });
  const read = () => next.client.beta.sessions.retrieve(session.id);
  expect(await read()).toMatchObject({ revision: before.revision, agent: { system: "Be brief." } });
  const stream = await next.client.beta.sessions.events.stream(session.id);
  await next.client.beta.sessions.events.send(session.id, { events: [confirm(call)] });
  const updates = [];
  for await (const event of stream) {
    if (event.type === "session.updated") updates.push(event);
    if (event.type === "session.status_idle") break;
  }
  await asleep(session.databaseUrl, session.id);
  const turn = toTurn(await say(next.client, session.id, order(["added", {}], ["gone", {}]).content[0].text));
  expect(turn.calls[0]).toMatchObject({ tool: "added", result: "ok" });
  expect(requests.at(-1).results).toMatchObject([{ isError: false }, { isError: true }]);

  expect(faultsIn(requests)).toEqual([]);
  expect(requests.at(-1)).toMatchObject({
    system: "Be kind.",
    tools: ["mcp__app__asks", "mcp__app__reworded", "mcp__app__added"],
  });
  const changes = systemBlocks(requests.at(-1)).filter(({ tool }) => tool);
  expect(changes.map(({ type, tool }) => [type, tool.name ?? tool.definition.description]).sort()).toEqual([
    ["tool_addition", "New words."],
    ["tool_addition", "New."],
    ["tool_removal", "mcp__app__gone"],
  ]);
  const after = await read();
  expect(after.agent.system).toBe("Be kind.");
  expect(after.revision).not.toBe(before.revision);
  expect(updates).toMatchObject([{ revision: after.revision, agent: { system: "Be kind." } }]);
});

test.each([
  ["a model that takes no system message", "claude-haiku-4-5", "claude-haiku-4-5"],
  ["another model", "claude-sonnet-5-6", "claude-opus-5-6"],
])("on %s, an edit starts afresh with no refusal, and the lost thinking is counted", async (_, first, model) => {
  const { client, session, requests, edit } = await openEditable({ model: first, system: "Be brief." });
  await say(client, session.id, "Hi");
  const next = await edit({ model, system: "Be kind." });
  for (const text of ["Again", "More"]) await say(next.client, session.id, text);
  expect(requests.map(({ refused }) => refused)).toEqual([undefined, undefined, undefined]);
  expect(requests[1].model).toBe(model);
  expect(requests[1].body.system.at(-1).text).toContain("Be kind.");
  expect(faultsIn(requests.slice(1))).toEqual(["Again: it extends no exchange"]);
  expect(await metric(next.server, 'thinking_stripped_blocks_total{cause="change"}')).toBe(1);
});

test("an MCP server that is down at a wake changes nothing in the request, and its calls fail", async () => {
  const remote = await sdkServer([{ name: "find", inputSchema: { type: "object" } }]);
  const { client, session, requests } = await openEditable({ mcp: { crm: { url: remote.url, timeout: "5s" } } });
  const find = async () => toTurn(await say(client, session.id, order(["find", {}]).content[0].text)).calls;
  expect(await find()).toMatchObject([{ isError: false }]);
  await asleep(session.databaseUrl, session.id);
  remote.close();
  expect(await find()).toMatchObject([{ isError: true }]);
  expect(faultsIn(requests)).toEqual([]);
  expect(requests.at(-1).tools).toEqual(["mcp__crm__find"]);
});

test.each(["claude-sonnet-5-6", "claude-haiku-4-5"])(
  "on %s, a system.message is in no user's message, comes once, and outlasts a wake and a compaction",
  async (model) => {
    const { server, client, session, requests } = await openEditable({ model });
    const places = (request) =>
      [{ role: "system", content: request.body.system ?? [] }, ...request.messages].flatMap(({ role, content }) =>
        JSON.stringify(content)
          .split("Answer in French.")
          .slice(1)
          .map(() => role),
      );
    await say(client, session.id, "Hi");
    await session.post(message("Again"), { ...message("Answer in French."), type: "system.message" });
    await session.nth("session.status_idle", 2);
    expect(requests.map(places)).toEqual([[], ["system"]]);

    await asleep(session.databaseUrl, session.id);
    const replies = [{ error: { status: 400, message: "prompt is too long: 1000001 tokens > 1000000 maximum" } }];
    server.model.script(({ kind }) =>
      kind === "compaction" ? "<summary>So far.</summary>" : (replies.shift() ?? "Fini."),
    );
    await say(client, session.id, "More");
    expect(requests.slice(2).map((request) => [request.kind, ...places(request)])).toEqual([
      ["main", "system"],
      ["compaction", "system"],
      ["main", "system"],
    ]);
  },
);
