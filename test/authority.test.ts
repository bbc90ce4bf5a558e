import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { commandAs } from "./support/command.ts";
import { connect, decide, loopbackServer, order, query, until } from "./support/index.ts";
import { openTill, payer, statusOf } from "./support/till.ts";

const paid = [];
const tool = payer(paid);
/** Lets a test act between a call's verdict and its start. */
let whileJudged;

let server;
let operator;
let tokenFor;
beforeAll(async () => {
  const { privateKey, publicKey } = await generateKeyPair("ES256");
  const keys = [await exportJWK(publicKey)];
  const issuer = await loopbackServer((_, response) => response.end(JSON.stringify({ keys })));
  const auth = {
    issuer: "https://id.test",
    jwks: issuer.url,
    audience: "till",
    claims: { tenant: "org", roles: "roles" },
    algorithms: ["ES256"],
  };
  const tools = { refund: tool({ approval: { by: "manager" } }), pay: tool() };
  server = await openTill(tools, { auth, rules: [async () => void (await whileJudged?.())] });
  operator = connect(server.url, server.operatorKey);
  tokenFor = async (org: string, sub: string, ...roles: string[]) => {
    const claims = { iss: auth.issuer, aud: auth.audience, exp: Math.floor(Date.now() / 1000) + 600, org, sub, roles };
    return connect(server.url, await new SignJWT(claims).setProtectedHeader({ alg: "ES256" }).sign(privateKey));
  };
});
beforeEach(() => {
  paid.length = 0;
  whileJudged = undefined;
});

const refund = ["refund", { amount: 1 }];

async function openShop() {
  const shop = await server.shop();
  const { admin, tenant, list } = shop;
  const max = await shop.as("max", "manager");
  const keysOf = async (user: string) => (await list(`tenants/${tenant}/keys`)).filter((key) => key.user === user);
  const finished = (count: number) =>
    until(async () => (await list("audit", { action: "call.finished" })).length >= count);
  return {
    ...shop,
    max,
    finished,
    suspension: (user: string) => `/v1/tenants/${tenant}/users/${user}/suspension`,
    /** Their oldest. */
    revoke: async (user: string) => admin.delete(`/v1/tenants/${tenant}/keys/${(await keysOf(user))[0].id}`),
    denials: async () =>
      (await list("audit", { action: "call.judged" })).flatMap(({ verdict, rule }) => (verdict === "deny" ? rule : [])),
    eventsOf: async ({ id }, type: string) => (await admin.beta.sessions.events.list(id, { types: [type] })).data,
  };
}

test("neither a parked call nor a queued one runs once its user's only key is revoked", async () => {
  const shop = await openShop();
  const { session, id } = await shop.park(refund);
  await session.post(order(["pay", { amount: 2 }]));
  await shop.revoke("ann");
  await decide(shop.max, id);
  await shop.finished(2);
  expect([paid, await shop.denials()]).toEqual([[], ["authority", "authority"]]);
  expect((await shop.eventsOf(session, "agent.mcp_tool_result"))[0].content[0].text).toContain("has been revoked");
});

test("rotating a key stops nothing, and the call runs with the roles that its user had and still has", async () => {
  const shop = await openShop();
  const { id } = await shop.park(refund, await shop.as("bob", "vip", "clerk"));
  await shop.revoke("bob");
  await shop.as("bob", "clerk", "owner");
  await decide(shop.max, id);
  await shop.finished(1);
  expect(paid).toMatchObject([{ user: { id: "bob", roles: ["clerk"] } }]);
});

test("a call that a back end made for a user needs the back end's key, and one made with a token needs none", async () => {
  const shop = await openShop();
  const backend = (await shop.as("backend", "admin")).withOptions({ defaultHeaders: { "tenantry-user": "keyless" } });
  const parked = [await shop.park(refund, backend), await shop.park(refund, backend)];
  await shop.as("tom");
  const byToken = await shop.park(refund, await tokenFor(shop.tenant, "tom", "vip"));
  await decide(shop.max, parked[0].id);
  await shop.finished(1);
  for (const user of ["backend", "tom"]) await shop.revoke(user);
  await shop.as("backend", "clerk");
  for (const { id } of [parked[1], byToken]) await decide(shop.max, id);
  await shop.finished(3);
  expect(paid.map(({ user }) => user)).toEqual([
    { id: "keyless", roles: [] },
    { id: "tom", roles: ["vip"] },
  ]);
});

test("a call that an earlier release parked stops too, if a key of its user was revoked", async () => {
  const shop = await openShop();
  const parked = [await shop.park(refund), await shop.park(refund, await tokenFor(shop.tenant, "tom"))];
  await until(
    async () =>
      (
        await query(
          server.databaseUrl,
          `select from tenantry.sessions where tenant_id = '${shop.tenant}' and holder is not null`,
        )
      ).length === 0,
  );
  await query(
    server.databaseUrl,
    `update tenantry.sessions set turn = (turn::jsonb #- '{sender,signedIn}')::json where tenant_id = '${shop.tenant}'`,
  );
  await shop.revoke("ann");
  for (const { id } of parked) await decide(shop.max, id);
  await shop.finished(2);
  expect(paid).toMatchObject([{ user: { id: "tom" } }]);
});

test("a suspension locks out keys, tokens and a back end alike, ends streams, and stops what waits or is queued", async () => {
  const shop = await openShop();
  const { admin, ann, suspension } = shop;
  const ways = [
    ann,
    await tokenFor(shop.tenant, "ann"),
    admin.withOptions({ defaultHeaders: { "tenantry-user": "ann" } }),
  ];
  const statuses = () => Promise.all(ways.map((client) => statusOf(client.get("/v1/me"))));
  const { session, id } = await shop.park(refund, ways[1]);
  await session.post(order(["pay", { amount: 2 }]));
  const streams = await Promise.all(ways.map((client) => client.beta.sessions.events.stream(session.id)));
  const { id: others } = await shop.park(refund, await shop.as("bob"));
  expect([await statusOf(ann.post(suspension("bob"))), await statusOf(admin.post(suspension("ada")))]).toEqual([
    403, 400,
  ]);

  const tenantry = commandAs(server.url, admin.apiKey);
  expect(await tenantry(`users suspend ${shop.tenant} ann`)).toMatchObject({ code: 0, err: "" });
  expect(await statuses()).toEqual([403, 403, 403]);
  await expect(decide(shop.max, id)).rejects.toThrow(/^409 .*cancelled/);
  for (const stream of streams) for await (const event of stream) expect(event.type).not.toBe("session.error");
  const [error] = await until(
    async () =>
      (await shop.eventsOf(session, "session.status_idle")).length === 3 && shop.eventsOf(session, "session.error"),
  );
  expect([paid, error.error.message]).toEqual([[], expect.stringContaining("suspended")]);
  expect(await shop.max.get(`/v1/approvals/${others}`)).toMatchObject({ status: "pending" });

  await operator.post(suspension("ann"));
  expect(await admin.post(suspension("Ann"))).toMatchObject({ known: false });
  await admin.delete(suspension("Ann"));
  expect(await shop.list(`tenants/${shop.tenant}/suspensions`)).toMatchObject([{ user: "ann" }]);
  await admin.delete(suspension("ann"));
  expect([await statuses(), await statusOf(admin.delete(suspension("ann")))]).toEqual([[200, 200, 200], 404]);
  await session.run(["pay", { amount: 3 }]);
  expect(paid).toMatchObject([{ amount: 3 }]);
  const records = await shop.list("audit");
  expect(records.filter(({ action, user }) => action.startsWith("user.") && user === "ann")).toMatchObject([
    { action: "user.suspended", actor: "ada", user: "ann" },
    { action: "user.reinstated", actor: "ada", user: "ann" },
  ]);
});

test("a deployment outlives its admin's key, but starts no session while they are suspended", async () => {
  const shop = await openShop();
  const { deployments } = (await shop.as("eve", "admin")).beta;
  const { id } = await deployments.create({ name: "Nightly", agent: "till", initial_events: [order(["pay", {}])] });
  await shop.revoke("eve");
  await shop.admin.beta.deployments.run(id);
  await shop.finished(1);
  expect(paid).toMatchObject([{ user: { id: "eve", roles: ["admin"] } }]);
  await shop.admin.post(shop.suspension("eve"));
  expect(await shop.admin.beta.deployments.run(id)).toMatchObject({
    session_id: null,
    error: { message: expect.stringContaining("suspended") },
  });
});

test("authority is checked again as the call starts", async () => {
  const shop = await openShop();
  const session = await shop.open();
  whileJudged = () => shop.revoke("ann");
  await session.post(order(["pay", { amount: 1 }]));
  await shop.finished(1);
  expect([paid, await shop.denials()]).toEqual([[], ["authority"]]);
});

test("the operator switches a tool off for one tenant or for all, in live sessions and for approved calls", async () => {
  const [shop, other] = [await openShop(), await openShop()];
  const sessions = [await shop.open(), await other.open()];
  const pays = async () =>
    (await Promise.all(sessions.map(({ run }) => run(["pay", {}])))).map(([{ isError }]) => !isError);
  const disable = (body) => operator.post("/v1/disabled_tools", { body });
  const tenantry = commandAs(server.url, server.operatorKey);
  await expect(disable({ tool: "Pay" })).rejects.toThrow(/^400 .*Did you mean \\?"pay/);
  expect(await statusOf(disable({ tool: "pay", tenant: "nobody" }))).toBe(404);
  expect(await statusOf(shop.admin.post("/v1/disabled_tools", { body: { tool: "pay" } }))).toBe(403);

  const { id } = await disable({ tool: "pay", tenant: shop.tenant });
  expect(await disable({ tool: "pay", tenant: shop.tenant })).toMatchObject({ id, server: "app" });
  expect(await pays()).toEqual([false, true]);
  await disable({ tool: "pay" });
  expect(await pays()).toEqual([false, false]);
  expect((await tenantry("tools enable pay")).out).toBe(`Undone, but pay is still off for ${shop.tenant}.\n`);
  await operator.delete(`/v1/disabled_tools/${id}`);
  expect(await pays()).toEqual([true, true]);

  const parked = await shop.park(refund);
  await disable({ tool: "refund", tenant: shop.tenant });
  await decide(shop.max, parked.id);
  expect((await parked.session.nth("agent.mcp_tool_result")).content[0].text).toContain("switched refund off");
  expect(await shop.denials()).toEqual(["disabled", "disabled", "disabled"]);
  expect(await shop.list("audit", { actor: "operator", tool: "pay" })).toMatchObject([
    { action: "tool.disabled" },
    { action: "tool.enabled" },
  ]);
});
