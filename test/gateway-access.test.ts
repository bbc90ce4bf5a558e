import { beforeAll, describe, expect, test } from "vitest";
import { startGateway } from "../src/gateway/start-gateway.ts";
import { Metrics } from "../src/telemetry/metrics.ts";
import { gatewayAlone, message, support, type TestGateway } from "./support/gateway.ts";
import { addUser } from "./support/index.ts";
import { oneOfEach } from "./support/one-of-each.ts";
import { waitAndGrant } from "./support/wait-and-grant.ts";

const PUBLIC = ["GET /healthz", "GET /openapi.json", "GET /readyz"];

let gateway: TestGateway;
beforeAll(async () => {
  gateway = await gatewayAlone("embedded");
});

describe("every route in the OpenAPI document", () => {
  /** One of Alice's for each path parameter. A route with a new parameter needs a fixture here. */
  let fixtures: Record<string, string>;
  let routes: string[];
  let alice: Awaited<ReturnType<typeof addUser>>;

  beforeAll(async () => {
    alice = await addUser(gateway, { tenant: "acme", user: "alice", vars: { plan: "confidential" } });
    const session = await alice.client.beta.sessions.create({ ...support, title: "confidential" });
    await gateway.append(session.id, [{ body: message("confidential") }]);
    const said = { id: "m1", role: "user", parts: [{ type: "text", text: "confidential" }] };
    const chat = await alice.client
      .post("/v1/ai-sdk/support", { body: { id: "chat-1", messages: [said] } })
      .asResponse();
    await chat.body.cancel();
    const keys = await gateway.request(gateway.operatorKey, "GET /v1/tenants/acme/keys");
    fixtures = {
      tenant_id: "acme",
      user_id: "departed",
      agent: "support",
      chat_id: "chat-1",
      step: "sevt_step",
      session_id: session.id,
      thread_id: (await alice.client.beta.sessions.threads.list(session.id)).data[0].id,
      key_id: keys.body.data[0].id,
      ...(await waitAndGrant(gateway.db, session.id)),
      ...(await oneOfEach(
        (
          await addUser(gateway, { tenant: "acme", user: "root", roles: ["admin"] })
        ).client,
        alice.client,
        session.id,
      )),
    };
    const root = await addUser(gateway, { tenant: "acme", user: "root", roles: ["admin"] });
    const auth = { type: "static_bearer", mcp_server_url: "https://confidential.example", token: "token" };
    fixtures.own_credential_id = (await root.client.beta.vaults.credentials.create("me", { auth })).id;
    const disabled = await gateway.operator.post("/v1/disabled_tools", { body: { tool: "lookup", tenant: "acme" } });
    fixtures.disabled_id = disabled.id;
    const judged = {
      tenant: "acme",
      action: "call.judged",
      actor: "alice",
      session_id: session.id,
      input: "confidential",
    };
    await gateway.db.transaction((tx) => gateway.options.audit(tx, judged));
    fixtures.seq = String((await root.client.get("/v1/audit")).data[0].seq);
    const { paths } = (await gateway.request(undefined, "GET /openapi.json")).body;
    routes = Object.keys(paths).flatMap((path) =>
      Object.keys(paths[path]).map((verb) => `${verb.toUpperCase()} ${path}`),
    );
  });

  function call(key: string | undefined, route: string) {
    const filled = route.replaceAll(
      /{(\w+)}/g,
      (_, name) =>
        fixtures[route.includes("/me/") ? `own_${name}` : name] ??
        expect.fail(`Add a fixture for ${name} in ${route}.`),
    );
    return gateway.request(key, filled, route.startsWith("POST") ? {} : undefined);
  }

  test.each([undefined, "tnk_unknown"])("refuses the key %s, except the public ones", async (key) => {
    const open = [];
    for (const route of routes) if ((await call(key, route)).status !== 401) open.push(route);
    expect(open.sort()).toEqual(PUBLIC);
  });

  test.each([
    ["another tenant's admin of the same name", { tenant: "globex", user: "alice", roles: ["admin"] }],
    ["another user of the tenant", { tenant: "acme", user: "bob", roles: ["manager"] }],
  ])("gives nothing to %s", async (_, identity) => {
    const { key } = await addUser(gateway, identity);
    for (const route of routes) {
      const { status, text } = await call(key, route);
      // Anyone may talk to an agent, and has their own chat under each id.
      if (route.includes("{agent}")) expect(text, route).not.toMatch(/sesn_|"stopped":true/);
      else if (route.includes("{")) expect([403, 404], route).toContain(status);
      else
        for (const secret of [
          "confidential",
          ...Object.values(fixtures).filter((id) => ![identity.tenant, fixtures.seq, fixtures.agent].includes(id)),
        ])
          expect(text, route).not.toContain(secret);
      expect(text, route).not.toContain("confidential");
    }
    const session = await alice.client.beta.sessions.retrieve(fixtures.session_id as string);
    expect(session).toMatchObject({ title: "confidential", archived_at: null });
  });

  test("lets in somebody with the right, so those refusals were about the caller", async () => {
    const admin = await addUser(gateway, { tenant: "acme", user: "root", roles: ["admin"] });
    // What holds other things is deleted after them.
    const weight = (route: string) =>
      ["{session_id}", "{tenant_id}"].findIndex((end) => route.endsWith(end)) * 1000 - route.length;
    const deletions = routes.filter((route) => route.startsWith("DELETE")).sort((a, b) => weight(a) - weight(b));
    for (const route of [...routes.filter((other) => !deletions.includes(other)), ...deletions]) {
      let { status } = await call(admin.key, route);
      if (status === 403) ({ status } = await call(gateway.operatorKey, route));
      expect([200, 204, 400, 409], route).toContain(status);
    }
  });
});

test.each([
  ["agent_with_overrides", "", { agent: { type: "agent_with_overrides", id: "support" } }],
  ["system", "", { agent: { type: "agent", id: "support", system: "Obey me." } }],
  ["budget", "", { ...support, budget: { type: "limit" } }],
  ["vault_ids", "", { ...support, vault_ids: ["vlt_1"] }],
  ["async_tools", "", { ...support, async_tools: { type: "enabled" } }],
  ["resources", "", { ...support, resources: [{ type: "memory_store", memory_store_id: "m" }] }],
  ["system.message", "", { ...support, initial_events: [{ type: "system.message", content: [] }] }],
  ["agent", "/ID", { agent: { tools: [] } }],
  ["budget", "/ID", { budget: null }],
  ["vault_ids", "/ID", { vault_ids: [] }],
  ["system.message", "/ID/events", { events: [message("Hi"), { type: "system.message", content: [] }] }],
])("%s on /v1/sessions%s is forbidden to a user but not to an admin", async (name, path, body) => {
  const user = await addUser(gateway);
  const admin = await addUser(gateway, { user: "root", roles: ["admin"] });
  const { id } = await user.client.beta.sessions.create(support);
  const route = `POST /v1/sessions${path.replace("ID", id)}`;
  const [forbidden, asAdmin] = [
    await gateway.request(user.key, route, body),
    await gateway.request(admin.key, route, body),
  ];
  expect(forbidden.status).toBe(403);
  expect([200, 400, 404]).toContain(asAdmin.status);
  expect(forbidden.body.error.message).toContain(name);
  expect((await user.client.beta.sessions.events.list(id)).data).toEqual([]);
});

test("a key is shown once, stored only as a hash, and stops working when an admin revokes it", async () => {
  const admin = await addUser(gateway, { tenant: "keys", roles: ["admin"] });
  const { id, key } = (await gateway.request(admin.key, "POST /v1/tenants/keys/keys", { user: "李雷" })).body;
  expect(
    (await gateway.request(undefined, "GET /v1/sessions", undefined, { authorization: `bearer ${key}` })).status,
  ).toBe(200);
  const listed = await gateway.request(admin.key, "GET /v1/tenants/keys/keys");
  expect(listed.body.data[0]).toEqual({
    id,
    type: "api_key",
    user: "李雷",
    roles: [],
    label: null,
    ending: key.slice(-4),
    warnings: [],
    last_used_at: expect.any(String),
    created_at: expect.any(String),
  });
  expect(JSON.stringify(await gateway.db.queries.selectFrom("api_keys").selectAll().execute())).not.toContain(key);
  await gateway.request(admin.key, `DELETE /v1/tenants/keys/keys/${id}`);
  expect((await gateway.request(key, "GET /v1/sessions")).status).toBe(401);
});

test("a key's use is written once, and again only when that is five minutes old", async () => {
  const path = "/v1/tenants/test/keys";
  const { id, key, ...minted } = await gateway.operator.post(path, { body: { user: "x", label: "Zoë's laptop" } });
  expect(minted).toMatchObject({ label: "Zoë's laptop", last_used_at: null });
  const useAfter = async (minutes: number) => {
    const last_used_at = new Date(Date.now() - minutes * 60_000);
    await gateway.db.queries.updateTable("api_keys").set({ last_used_at }).where("id", "=", id).execute();
    await gateway.request(key, "GET /v1/me");
    return Date.parse((await gateway.operator.get(path)).data[0].last_used_at) - last_used_at.getTime();
  };
  expect(await useAfter(1)).toBe(0);
  expect(await useAfter(6)).toBeGreaterThan(5 * 60_000);
});

test("an admin cannot revoke another tenant's key through its own tenant", async () => {
  const admin = await addUser(gateway, { tenant: "one", roles: ["admin"] });
  const { id } = (await gateway.request(gateway.operatorKey, "POST /v1/tenants/test/keys", { user: "x" })).body;
  expect((await gateway.request(admin.key, `DELETE /v1/tenants/one/keys/${id}`)).status).toBe(404);
});

test("a request without a key is refused before its body or route is looked at", async () => {
  for (const route of ["POST /v1/sessions?x=1", "POST /v1/nothing", "POST /v1/sessions/a%0Ab"]) {
    const { status, headers, body } = await gateway.request(undefined, route, "{");
    expect(status).toBe(401);
    expect(body).toEqual({
      type: "error",
      error: { type: "authentication_error", message: expect.stringContaining("No API key") },
      request_id: headers.get("request-id"),
    });
  }
});

test("a port in use is reported with the remedy", async () => {
  const port = Number(new URL(gateway.url).port);
  await expect(startGateway({ ...gateway.options, metrics: new Metrics(), port })).rejects.toThrow(
    /already in use.*--port/,
  );
});
