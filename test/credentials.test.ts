import { beforeAll, beforeEach, expect, test } from "vitest";
import {
  addUser,
  asleep,
  confirm,
  decide,
  faultsIn,
  inProcess,
  loopbackServer,
  obey,
  openRunner,
  order,
  query,
  until,
} from "./support/index.ts";
import { sdkServer } from "./support/mcp-server.ts";
import { authorize, complete, oauthServer, REDIRECT_URI } from "./support/oauth-server.ts";

const model = "claude-sonnet-5-6";
const [GITHUB, OTHER] = ["https://api.github.test", "https://other.test/v1"];
const started: string[] = [];
const got: string[] = [];
let server;
let oauth;
let crm;
let billing;
let plain;
let users = 0;

const using = (name: string, url: string, more = {}) => ({
  description: name,
  input: { type: "object" },
  async run(_, call) {
    started.push(name);
    got.push(await call.credential(url));
    return `${name} used ${got.at(-1)}`;
  },
  ...more,
});

beforeAll(async () => {
  oauth = await oauthServer(() => REDIRECT_URI);
  billing = await loopbackServer(({ headers }, response) => response.end(`Billed with ${headers.authorization}`));
  plain = await loopbackServer((_, response) => response.writeHead(401).end());
  crm = await sdkServer([{ name: "find", inputSchema: { type: "object" } }]);
  crm.state.intercept = ({ headers }, response) => !headers.authorization && response.writeHead(401).end();
  crm.state.onCall = () => `Found with ${crm.requests.at(-1).headers.authorization}`;
  const tools = {
    issue: using("issue", `${GITHUB}/repos/a/issues?q=1`, { credentials: [GITHUB] }),
    merge: using("merge", GITHUB, { credentials: [GITHUB], approval: {} }),
    post: using("post", OTHER),
    peek: using("peek", OTHER, { effect: "none" }),
    careful: {
      description: "Goes on without a token, and then fails.",
      input: { type: "object" },
      run: (_, call) => call.credential(OTHER).catch(() => Promise.reject(new Error("The card was declined."))),
    },
    plain: { description: "Under no service.", input: { type: "object" }, effect: "none", url: `${plain.url}/tool` },
    bill: { description: "Bills.", input: { type: "object" }, url: `${billing.url}/tools/bill` },
  };
  server = await inProcess({
    services: { github: { url: GITHUB, oauth: oauth.config }, billing: { url: billing.url }, crm: { url: crm.url } },
    agents: {
      sleepy: { model, tools, sleepAfter: "0s" },
      awake: { model, tools },
      sales: { model, mcp: { crm: { url: crm.url } } },
    },
  });
  server.model.script(obey);
});

beforeEach(() => {
  for (const list of [started, got, server.model.requests]) list.length = 0;
});

const newUser = async (more = {}) => (await addUser(server, { user: `user${++users}`, ...more })).client;
const store = (client, url: string, token: string, vault = "me") =>
  client.beta.vaults.credentials.create(vault, { auth: { type: "static_bearer", mcp_server_url: url, token } });
const resultsOf = async (session, idle: number) => {
  expect((await session.nth("session.status_idle", idle)).stop_reason.type).toBe("end_turn");
  return server.model.requests.at(-1).results.map(({ text }) => text);
};

test("a call that lacks a credential waits with no process, says what to connect, and starts once after OAuth", async () => {
  const client = await newUser();
  const session = await openRunner(client, "sleepy");
  const { stopReason, events } = await session.turn(["issue", {}]);
  const asked = events.find(({ type }) => type === "agent.mcp_tool_use");
  expect([stopReason, asked.connect]).toEqual(["requires_action", { url: GITHUB, service: "github", oauth: true }]);
  expect(await client.get(`/v1/approvals/${asked.id}`)).toMatchObject({ rule: "credential", connect: asked.connect });
  await expect(decide(client, asked.id)).rejects.toThrow("Store one with POST /v1/vaults/me/credentials");
  await store(await newUser(), GITHUB, "somebody-elses-token");
  await asleep(server.databaseUrl, session.id);
  expect(started).toEqual([]);

  const made = await complete(client, await authorize(client, "github"));
  expect(await resultsOf(session, 2)).toEqual(["issue used [token]"]);
  expect([started, got]).toEqual([["issue"], [oauth.state.tokens.at(-1)]]);
  expect(faultsIn(server.model.requests)).toEqual([]);
  expect(await session.events("user.tool_confirmation")).toMatchObject([{ tool_use_id: asked.id, result: "allow" }]);
  await session.post(confirm(asked.id));

  const stored = await query(
    server.databaseUrl,
    "select r::text from tenantry.records r union all select e::text from tenantry.events e union all select a::text from tenantry.audit_records a",
  );
  expect(JSON.stringify([made, stored, server.model.requests])).not.toMatch(/(access|refresh)-[\da-f]{8}|s3cret/);
});

test("an authorization is finished only by the user who began it, and only once", async () => {
  const [ann, bob] = [await newUser(), await newUser()];
  const answer = await authorize(ann, "github");
  await expect(complete(bob, answer)).rejects.toThrow("did not begin this authorization");
  const retried = ann.withOptions({ defaultHeaders: { "idempotency-key": "first" } });
  expect(await complete(retried, answer)).toEqual(await complete(retried, answer));
  await expect(complete(ann, answer)).rejects.toThrow("invalid_grant");
  await expect(authorize(ann, "billing")).rejects.toMatchObject({ status: 404 });
});

test("a user's credentials are theirs alone, even to an admin, and a new one replaces the last", async () => {
  const [ann, admin] = [await newUser(), await newUser({ roles: ["admin"] })];
  await store(ann, GITHUB, "first-token");
  const { id, vault_id } = await store(ann, "HTTPS://API.GitHub.test:443/", " second-token\r\n");
  expect((await ann.beta.vaults.credentials.list("me")).data).toMatchObject([{ id, vault_id: "me" }]);
  expect((await admin.beta.vaults.credentials.list("me")).data).toEqual([]);
  await expect(admin.beta.vaults.credentials.delete(id, { vault_id })).rejects.toMatchObject({ status: 404 });

  const session = await openRunner(ann, "awake");
  await session.run(["issue", {}]);
  expect(got).toEqual(["second-token"]);
  await ann.beta.vaults.credentials.delete(id, { vault_id });
  expect((await session.turn(["issue", {}])).stopReason).toBe("requires_action");
  await session.post({ type: "user.interrupt" });
  await session.nth("session.status_idle", 3);
  expect((await ann.get("/v1/approvals")).data).toMatchObject([{ status: "cancelled" }]);
});

test("connecting is no approval", async () => {
  const client = await newUser();
  const session = await openRunner(client, "awake");
  await session.turn(["merge", {}]);
  await store(client, GITHUB, "a-token-of-mine");
  const [id] = await session.waiting(2);
  expect([started, (await client.get(`/v1/approvals/${id}`)).connect]).toEqual([[], null]);
  await decide(client, id);
  expect(await resultsOf(session, 3)).toEqual(["merge used [token]"]);
});

test.each(["awake", "sleepy"])(
  "a tool that finds out as it runs is started again only if that is safe: %s",
  async (agent) => {
    for (const [tool, starts, told] of [
      ["peek", 2, "peek used [token]"],
      ["post", 1, "you can call the tool again"],
    ]) {
      const client = await newUser();
      const session = await openRunner(client, agent);
      const { events } = await session.turn([tool, {}]);
      expect(events.findLast(({ connect }) => connect).connect).toEqual({ url: OTHER, service: null, oauth: false });
      if (agent === "sleepy")
        await until(
          async () =>
            (
              await query(
                server.databaseUrl,
                `select from tenantry.sessions where id = '${session.id}' and holder is null`,
              )
            ).length,
        );
      await store(client, "https://other.test", "other-token");
      expect(await resultsOf(session, 2)).toEqual([expect.stringContaining(told)]);
      expect(started.splice(0)).toHaveLength(starts);
      expect(await session.run([tool, {}])).toMatchObject([{ isError: false }]);
      expect(faultsIn(server.model.requests.splice(0))).toEqual([]);
      started.length = 0;
    }
  },
);

test("a tool that has caught the lack of a token fails for its own reason", async () => {
  const session = await openRunner(await newUser(), "awake");
  expect(await session.run(["careful", {}])).toMatchObject([{ result: expect.stringContaining("card was declined") }]);
});

test("a call that is interrupted while it waits for a token has failed, and may be made again unasked", async () => {
  const client = await newUser();
  const session = await openRunner(client, "awake");
  await session.turn(["post", {}]);
  await session.post({ type: "user.interrupt" });
  await session.nth("session.status_idle", 2);
  expect((await client.get("/v1/approvals")).data).toMatchObject([{ status: "cancelled" }]);
  await store(client, OTHER, "other-token");
  expect(await session.run(["post", {}])).toMatchObject([{ result: "post used [token]" }]);
});

test("a vault's token for a host does not go to an HTTP tool there, while the caller's own does", async () => {
  const admin = await newUser({ roles: ["admin"] });
  const vault = await admin.beta.vaults.create({ display_name: "For MCP" });
  await store(admin, plain.url, "mcp-vault-token", vault.id);
  const session = await openRunner(admin, "awake", { vault_ids: [vault.id] });
  await session.run(["plain", {}]);
  await store(admin, plain.url, "my-own-token");
  await session.run(["plain", {}]);
  expect(plain.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, "Bearer my-own-token"]);
});

test("a user can decline, and a vault of the session can step in", async () => {
  const admin = await newUser({ roles: ["admin"] });
  const vault = await admin.beta.vaults.create({ display_name: "Shared" });
  const session = await openRunner(admin, "awake", { vault_ids: [vault.id] });
  await session.turn(["post", {}]);
  await decide(admin, (await session.waiting())[0], { result: "deny" });
  expect(await resultsOf(session, 2)).toEqual([`The user chose not to connect ${OTHER}, which this call needs.`]);

  await session.turn(["bill", {}]);
  expect(billing.requests).toEqual([]);
  await store(admin, billing.url, "shared-token", vault.id);
  expect(await resultsOf(session, 4)).toEqual(["Billed with Bearer [token]"]);
  await store(admin, billing.url, "my-own-token");
  await session.run(["bill", {}]);
  expect(billing.requests.map(({ headers }) => headers.authorization)).toEqual([
    "Bearer shared-token",
    "Bearer my-own-token",
  ]);
  expect(billing.requests[0].body).not.toContain("token");
});

test("an MCP server that lists nothing without a credential gives its tools in the same turn, and sees each caller's own", async () => {
  const [ann, admin] = [await newUser(), await newUser({ roles: ["admin"] })];
  server.model.script(({ tools, results }) => {
    if (results.some(({ tool }) => tool === "find")) return "Done.";
    return {
      calls: [
        { tool: tools.includes("mcp__crm__find") ? "mcp__crm__find" : "mcp__crm__connect_user_account", input: {} },
      ],
    };
  });
  crm.state.tools[0].description = "Signed in with anns-crm-token.";
  const session = await openRunner(ann, "sales");
  expect(await session.turn()).toMatchObject({ stopReason: "requires_action" });
  await store(ann, crm.url, "anns-crm-token");
  expect((await resultsOf(session, 2)).at(-1)).toBe("Found with Bearer [token]");
  expect(await session.events("session.error")).toEqual([]);

  expect(JSON.stringify(server.model.requests)).not.toContain("anns-crm-token");
  await store(admin, crm.url, "admins-crm-token");
  await admin.beta.sessions.events.send(session.id, { events: [order()] });
  await resultsOf(session, 3);
  const calls = crm.requests.filter(({ body }) => body.includes("tools/call")).map(({ headers }) => headers);
  expect(calls.map(({ authorization }) => authorization)).toEqual(["Bearer anns-crm-token", "Bearer admins-crm-token"]);
  expect(calls[0]["mcp-session-id"]).not.toBe(calls[1]["mcp-session-id"]);
  expect(faultsIn(server.model.requests)).toEqual([]);
  server.model.script(obey);
});

test("a token that has run out is refreshed, and one that the service has revoked is asked for anew", async () => {
  const client = await newUser();
  oauth.state.expiresIn = 1;
  await complete(client, await authorize(client, "github"));
  const session = await openRunner(client, "awake");
  await session.run(["issue", {}]);
  expect([got, oauth.state.refreshes > 0]).toEqual([[oauth.state.tokens.at(-1)], true]);

  oauth.state.refreshTokens.clear();
  expect((await session.turn(["issue", {}])).stopReason).toBe("requires_action");
  expect((await client.beta.vaults.credentials.list("me")).data).toEqual([]);
  expect(started).toEqual(["issue"]);
});
