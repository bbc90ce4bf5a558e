import { createRequire } from "node:module";
import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import {
  builtEnvironment,
  confirm,
  connect,
  freePort,
  inProcess,
  loopbackServer,
  obey,
  openRunner,
  order,
  programGroup,
  query,
} from "../support/index.ts";

const model = "claude-sonnet-5-6";
const everything = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
const allow = { permission_policy: { type: "always_allow" } };

async function start(config) {
  const server = await inProcess({ agents: {}, ...config });
  server.model.script(obey);
  const { client } = await server.as({ tenant: "acme", user: "ann", roles: ["admin"] });
  const withServer = async (url, params = {}, default_config = allow) => {
    const tools = [{ type: "mcp_toolset", mcp_server_name: "remote", default_config }];
    const { id } = await client.beta.agents.create({
      name: "a",
      model,
      mcp_servers: [{ type: "url", name: "remote", url }],
      tools,
    });
    return openRunner(client, id, params);
  };
  return { server, client, withServer };
}

/** The least that an MCP server can be: one tool, behind a bearer token. */
function mcpServer(accepts = () => true) {
  return loopbackServer(({ method, headers, body }, response) => {
    if (!accepts(headers.authorization)) return response.writeHead(401).end(`Refused ${headers.authorization}`);
    const { id, method: asked, params } = method === "POST" ? JSON.parse(body) : {};
    const result = {
      initialize: {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "s", version: "1" },
      },
      "tools/list": { tools: [{ name: "crm.find", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: `Called ${params?.name}` }] },
    }[asked];
    if (!result) return response.writeHead(method === "POST" ? 202 : 405).end();
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
}

/** Calls whatever tool is on offer, since one with a dot in its name goes by a stand-in. */
const callTheTool = ({ tools, results }) =>
  results.length > 0 || tools.length === 0 ? "Done." : { calls: [{ tool: tools[0], input: {} }] };

test("an HTTP tool gets a signed request with the caller and an idempotency key, within limits", async () => {
  const backEnd = await loopbackServer(({ body }, response) => {
    const { mode } = JSON.parse(body).input;
    if (mode === "drop") response.destroy();
    else if (mode !== "hang")
      response.writeHead(mode === "fail" ? 422 : 200).end(mode === "huge" ? "x".repeat(9_000_000) : "退款 ok");
  });
  const pay = { description: "Pays.", input: { type: "object" }, url: backEnd.url, timeout: "1s" };
  const { server, client } = await start({
    agents: { agent: { model, tools: { pay, down: { ...pay, url: `http://127.0.0.1:${await freePort()}` } } } },
  });
  const session = await openRunner(client, "agent");
  const calls = await session.run(...["fine", "fail", "huge", "drop", "hang"].map((mode) => ["pay", { mode }]), [
    "down",
    {},
  ]);
  expect(calls.map(({ result }) => result.slice(-110))).toEqual([
    "退款 ok",
    ...["answered 422: 退款 ok", "Cut here", "may still have had its effect", "within 1 s", "did not run"].map((text) =>
      expect.stringContaining(text),
    ),
  ]);

  const [{ body, headers }] = backEnd.requests;
  const { signing_secret } = await connect(server.url, server.operatorKey).get("/v1/signing-secret");
  expect(new Webhook(signing_secret).verify(body, headers)).toMatchObject({
    id: headers["idempotency-key"],
    tool: "pay",
    tenant: { id: "acme" },
    user: { id: "ann" },
    session: { id: session.id },
  });
  const { data } = await client.get("/v1/audit", { query: { action: "call.finished", order: "asc" } });
  expect(data.map(({ outcome }) => outcome)).toEqual([
    "succeeded",
    "failed",
    "succeeded",
    "unknown",
    "unknown",
    "failed",
  ]);
});

test("the MCP reference server works over HTTP, asks by default, and survives its own restart", async () => {
  const port = await freePort();
  // It has no setting for its address, so its port is bound to loopback for it.
  const loopbackOnly = `data:text/javascript,import{Server as S}from"node:net";const l=S.prototype.listen;S.prototype.listen=function(p,c){return l.call(this,Number(p),"127.0.0.1",c)}`;
  const launch = async () => {
    const child = programGroup().start([process.execPath, "--import", loopbackOnly, everything, "streamableHttp"], {
      env: { ...builtEnvironment(), PORT: String(port) },
    });
    await child.waitFor(/listening/);
    return child;
  };
  const first = await launch();
  const { withServer } = await start({ privateHosts: ["127.0.0.1"] });
  const session = await withServer(`http://127.0.0.1:${port}/mcp`);
  expect(await session.run(["get-sum", { a: 2, b: 3 }])).toMatchObject([{ result: "The sum of 2 and 3 is 5." }]);
  await session.run(["get-tiny-image", {}]);
  expect((await session.events("agent.mcp_tool_result"))[1].content).toContainEqual(
    expect.objectContaining({ type: "image" }),
  );
  await first.kill();
  await launch();
  expect(await session.run(["echo", { message: "again" }])).toMatchObject([{ result: "Echo: again" }]);

  const asking = await withServer(`http://127.0.0.1:${port}/mcp`, {}, null);
  await asking.post(order(["echo", { message: "hi" }]));
  await asking.post(confirm((await asking.waiting())[0]));
  expect(await asking.nth("agent.mcp_tool_result")).toMatchObject({ content: [{ text: "Echo: hi" }] });
});

test("the operator's stdio server gives only its listed tools, to an agent or a subagent, through the gate", async () => {
  const mcp = {
    demo: { command: process.execPath, args: [everything, "stdio"], env: builtEnvironment(), tools: { echo: "allow" } },
  };
  const subagents = { helper: { description: "Echoes.", system: "Echo.", tools: ["demo"], model: "claude-haiku-4-5" } };
  const { server, client } = await start({
    agents: { agent: { model, mcp, subagents } },
    rules: [({ server, input }) => (server === "demo" && input.message === "no" ? { deny: "Ruled out." } : undefined)],
  });
  const session = await openRunner(client, "agent");
  expect(await session.run(["echo", { message: "no" }])).toMatchObject([{ result: "Ruled out." }]);
  expect(server.model.requests[0].tools.toSorted()).toEqual(["Agent", "mcp__demo__echo"]);

  await session.run([
    "agent",
    { subagent_type: "helper", description: "Echo", prompt: order(["echo", { message: "inner" }]).content[0].text },
  ]);
  expect(server.model.requests.find(({ kind }) => kind === "subagent")).toMatchObject({
    model: "claude-haiku-4-5",
    tools: ["mcp__demo__echo"],
  });
  expect((await session.events("agent.mcp_tool_use")).at(-1)).toMatchObject({
    mcp_server_name: "demo",
    name: "echo",
    subagent: "helper",
  });
  expect((await client.get("/v1/audit", { query: { tool: "echo" } })).data[0]).toMatchObject({
    subagent: "helper",
    outcome: "succeeded",
  });
});

test("a server that is down or private gives a clear event, the turn goes on, and the next turn tries again", async () => {
  let up = false;
  const [flaky, hidden] = [await mcpServer(() => up), await mcpServer()];
  const closed = await freePort();
  const { server, withServer } = await start({ privateHosts: [flaky.port, closed].map((port) => `127.0.0.1:${port}`) });
  server.model.script(callTheTool);
  expect(await (await withServer(`http://127.0.0.1:${closed}`)).turn()).toMatchObject({
    text: "Done.",
    error: expect.stringContaining("ECONNREFUSED"),
  });
  expect((await (await withServer(hidden.url)).turn()).error).toContain("not a public address");
  expect(hidden.requests).toEqual([]);

  const session = await withServer(flaky.url);
  await session.turn();
  expect((await session.nth("session.error")).error).toMatchObject({
    type: "mcp_authentication_failed_error",
    mcp_server_name: "remote",
  });
  up = true;
  expect(await session.run()).toMatchObject([{ tool: "crm.find", result: "Called crm.find" }]);
});

test("a vault's bearer token reaches its server, and is never readable, stored plainly or shown to the model", async () => {
  const remote = await mcpServer((authorization) => authorization === "Bearer CANARY-2");
  const { server, client, withServer } = await start({ privateHosts: ["127.0.0.1"] });
  server.model.script(callTheTool);
  const { vaults } = client.beta;
  const { id: vault_id } = await vaults.create({ display_name: "Ann's" });
  const auth = { type: "static_bearer", mcp_server_url: `${remote.url}/`, token: "CANARY-1" };
  const { id } = await vaults.credentials.create(vault_id, { auth });
  await expect(vaults.credentials.create(vault_id, { auth })).rejects.toMatchObject({ status: 409 });
  const session = await withServer(remote.url, { vault_ids: [vault_id] });
  expect((await session.turn()).error).toContain("401");

  const updated = await vaults.credentials.update(id, { vault_id, auth: { type: "static_bearer", token: "CANARY-2" } });
  expect(await session.run()).toMatchObject([{ isError: false }]);
  const visible = [
    updated,
    (await vaults.credentials.list(vault_id)).data,
    await session.events(),
    server.model.requests,
    await client.get("/v1/audit"),
    await query(server.databaseUrl, "select * from tenantry.records"),
  ];
  expect(JSON.stringify(visible)).not.toContain("CANARY");
  await vaults.archive(vault_id);
  expect(await session.run()).toMatchObject([{ isError: true, result: expect.stringContaining("did not run") }]);
});

test("an OAuth token is refreshed once for sessions that race, when it has run out and when it is refused", async () => {
  let generation = 0;
  let revoked = false;
  const issuer = await loopbackServer(({ body, headers }, response) => {
    const valid =
      new URLSearchParams(body).get("refresh_token") === `refresh-${generation}` &&
      headers.authorization === `Basic ${btoa("app:s%26cret")}`;
    if (!valid) return response.writeHead(400).end("{}");
    [generation, revoked] = [generation + 1, false];
    response.end(
      JSON.stringify({
        access_token: `access-${generation}`,
        refresh_token: `refresh-${generation}`,
        expires_in: 3600,
      }),
    );
  });
  const remote = await mcpServer((authorization) => !revoked && authorization === `Bearer access-${generation}`);
  const { server, client, withServer } = await start({ privateHosts: ["127.0.0.1"] });
  server.model.script(callTheTool);
  const vault = await client.beta.vaults.create({ display_name: "Shared" });
  const refresh = {
    client_id: "app",
    refresh_token: "refresh-0",
    token_endpoint: issuer.url,
    token_endpoint_auth: { type: "client_secret_basic", client_secret: "s&cret" },
  };
  await client.beta.vaults.credentials.create(vault.id, {
    auth: {
      type: "mcp_oauth",
      mcp_server_url: remote.url,
      access_token: "old",
      expires_at: "2020-01-01T00:00:00Z",
      refresh,
    },
  });

  const sessions = await Promise.all([1, 2, 3].map(() => withServer(remote.url, { vault_ids: [vault.id] })));
  expect((await Promise.all(sessions.map((session) => session.run()))).flat()).toMatchObject(
    Array(3).fill({ isError: false }),
  );
  expect(issuer.requests).toHaveLength(1);
  revoked = true;
  expect(await sessions[0].run()).toMatchObject([{ isError: false }]);
  expect(issuer.requests).toHaveLength(2);
});
