import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { beforeAll, expect, test } from "vitest";
import { gatewayAlone, message, support } from "./support/gateway.ts";
import { addUser, connect, loopbackServer, until } from "./support/index.ts";
import { startIssuer } from "./support/issuer.ts";

let gateway;
let issuer;
let signer;
let globex;
let staff;
let published = [];

async function newKey(kid: string, alg = "ES256") {
  const { privateKey, publicKey } = await generateKeyPair(alg);
  return { privateKey, header: { alg, kid }, jwk: { ...(await exportJWK(publicKey)), kid } };
}

const now = () => Math.floor(Date.now() / 1000);
const claims = (more) => ({
  iss: "https://id.test",
  aud: "tenantry",
  exp: now() + 600,
  org_id: "acme",
  sub: "ann",
  ...more,
});
const token = (more = {}, { privateKey, header } = signer) =>
  new SignJWT(claims(more)).setProtectedHeader(header).sign(privateKey);
const statusOf = async (key, route = "GET /v1/sessions", headers = {}) =>
  (await gateway.request(await key, route, undefined, headers)).status;
const inTenant = (tenant) => (tenant === undefined ? {} : { "tenantry-tenant": tenant });
const meOf = async (key, tenant?, headers = {}) =>
  (await gateway.request(await key, "GET /v1/me", undefined, { ...inTenant(tenant), ...headers })).body;
const auth = (jwks) => ({
  issuer: "https://id.test",
  jwks,
  audience: "tenantry",
  claims: { tenant: "org_id", roles: "realm.roles" },
  algorithms: ["ES256"],
});

beforeAll(async () => {
  signer = await newKey("first");
  published = [signer.jwk];
  issuer = await loopbackServer((_, response) => response.end(JSON.stringify({ keys: published })));
  globex = await startIssuer({ tenants: ["globex"] });
  staff = await startIssuer({ tenants: "all", claims: { roles: "roles" }, userPrefix: "staff:" });
  const partners = { ...globex.auth, audience: "partners", tenants: ["initech"] };
  gateway = await gatewayAlone("embedded", {
    auth: [auth(issuer.url), globex.auth, partners, staff.auth],
    cors: ["https://app.test/"],
  });
  for (const tenant of ["acme", "globex", "initech"]) await addUser(gateway, { tenant });
});

test("a token's claims give the tenant, the user and the roles", async () => {
  const { sessions } = connect(gateway.url, await token()).beta;
  const { id } = await sessions.create(support);
  expect((await sessions.events.send(id, { events: [message("Hi")] })).data[0].actor).toBe("ann");
  expect(await statusOf(token({ sub: "bob" }), `GET /v1/sessions/${id}`)).toBe(404);
  expect(await statusOf(token({ sub: "bob", realm: { roles: ["admin"] } }), `GET /v1/sessions/${id}`)).toBe(200);
  expect(await statusOf(token({ org_id: "nobody" }))).toBe(403);
});

test.each([
  { iss: "https://evil.test" },
  { aud: "other" },
  { exp: now() - 1 },
  { exp: undefined },
  { nbf: now() + 3600 },
  { org_id: undefined },
  { sub: "" },
  { realm: { roles: { admin: true } } },
])("a token with %j is refused", async (more) => expect(await statusOf(token(more))).toBe(401));

test("a token with no signature, a shared secret, another key or another algorithm is refused", async () => {
  const other = await newKey("other", "ES384");
  published.push(other.jwk);
  const shared = { privateKey: Buffer.from(JSON.stringify(signer.jwk)), header: { alg: "HS256", kid: "first" } };
  const tokens = [
    new UnsecuredJWT(claims({})).encode(),
    token({}, shared),
    token({}, await newKey("first")),
    token({}, other),
  ];
  expect(await Promise.all(tokens.map((forged) => statusOf(forged)))).toEqual([401, 401, 401, 401]);
});

test("a rotated key is picked up, and the withdrawn one stops working", async () => {
  const old = await token();
  signer = await newKey("second");
  published = [signer.jwk];
  await until(async () => (await statusOf(token())) === 200);
  expect(await statusOf(old)).toBe(401);
});

test("an issuer that is down is a 503, not a refusal of the user", async () => {
  const down = await loopbackServer((_, response) => response.writeHead(500).end());
  const other = await gatewayAlone("embedded", { auth: auth(down.url) });
  expect((await other.request(await token(), "GET /v1/sessions")).status).toBe(503);
});

test("a revoked key and an expired token each end their streams, and see nothing more", async () => {
  const { key } = await addUser(gateway, { tenant: "acme", user: "ann" });
  const { id } = await connect(gateway.url, key).beta.sessions.create(support);
  const follow = (credential) => connect(gateway.url, credential).beta.sessions.events.stream(id);
  const drain = async (stream) => {
    const seen = [];
    for await (const event of stream) seen.push(event);
    return seen;
  };
  expect(await drain(await follow(await token({ exp: now() + 3 })))).toEqual([]);

  const stream = await follow(key);
  const { data } = await gateway.operator.get("/v1/tenants/acme/keys");
  await gateway.operator.delete(`/v1/tenants/acme/keys/${data[0].id}`);
  await gateway.append(id, [{ body: message("Secret") }]);
  expect(await drain(stream)).toEqual([]);
});

test("with tenantry-user, an admin's key acts as that user and has no roles; nobody else may send it", async () => {
  const admin = await addUser(gateway, { tenant: "acme", user: "backend", roles: ["admin"] });
  const lei = await addUser(gateway, { tenant: "acme", user: "李雷" });
  const headers = { "tenantry-user": encodeURIComponent("李雷") };
  const { id } = await admin.client.beta.sessions.create(support, { headers });
  expect(await statusOf(lei.key, `GET /v1/sessions/${id}`)).toBe(200);
  expect(await statusOf(admin.key, `GET /v1/sessions/${id}`, { "tenantry-user": "bob" })).toBe(404);
  expect(await statusOf(admin.key, "GET /v1/audit", headers)).toBe(403);
  expect(await statusOf(admin.key, "GET /v1/sessions", { "tenantry-user": "" })).toBe(400);
  for (const key of [lei.key, gateway.operatorKey]) expect(await statusOf(key, "GET /v1/sessions", headers)).toBe(403);
});

test("only configured origins get CORS headers, and by default none does", async () => {
  const allowed = async ({ url }, origin) => {
    const headers = { origin, "access-control-request-method": "POST" };
    return (await fetch(`${url}/v1/sessions`, { method: "OPTIONS", headers })).headers.get(
      "access-control-allow-origin",
    );
  };
  expect(await allowed(gateway, "https://app.test")).toBe("https://app.test");
  expect(await allowed(gateway, "https://evil.test")).toBeNull();
  expect(await allowed(await gatewayAlone("embedded"), "https://app.test")).toBeNull();
});

test("an issuer speaks only for its own tenants, with its own keys, and each audience has its own limit", async () => {
  const gus = { sub: "gus", org_id: ["acme", "globex", "initech"] };
  const me = await meOf(globex.token(gus));
  expect([me.tenant.id, me.tenants]).toEqual(["globex", undefined]);
  expect((await meOf(globex.token({ ...gus, aud: "partners" }))).tenant.id).toBe("initech");
  expect((await meOf(globex.token(gus), "acme")).error.message).toMatch(/not granted the tenant "acme"/);
  expect((await meOf(globex.token({ ...gus, org_id: "acme" }))).error.message).toMatch(/may not speak for/);
  expect(await statusOf(globex.token({ ...gus, iss: staff.auth.issuer }))).toBe(401);
});

test("one issuer's user is not another's with the same id, and cannot borrow its prefix", async () => {
  const { id } = await connect(gateway.url, await token({ sub: "kim" })).beta.sessions.create(support);
  expect(await statusOf(staff.token({ sub: "kim" }), `GET /v1/sessions/${id}`, inTenant("acme"))).toBe(404);
  expect((await meOf(token({ sub: "staff:kim" }))).error.message).toMatch(/belong to another identity provider/);
});

test("a token with several tenants starts in the first that exists, and the header chooses another", async () => {
  const roles = { admin: { globex: "globex.test" }, manager: { acme: "acme.test", initech: "initech.test" } };
  const sam = await token({ sub: "sam", name: "Sam Ōno", org_id: ["gone", "globex", "acme"], realm: { roles } });
  expect(await meOf(sam)).toMatchObject({
    tenant: { id: "globex" },
    name: "Sam Ōno",
    roles: ["admin"],
    tenants: [
      { id: "acme", name: "acme", roles: ["manager"] },
      { id: "globex", name: "globex", roles: ["admin"] },
    ],
  });
  const audit = (tenant) => statusOf(sam, "GET /v1/audit", inTenant(tenant));
  expect(await Promise.all(["globex", "acme", "initech", "gone", "GLOBEX", ""].map(audit))).toEqual([
    200, 403, 403, 403, 403, 403,
  ]);
});

test("a key may choose only its own tenant, and learns nothing of the others", async () => {
  const { key } = await addUser(gateway, { tenant: "acme", user: "keyed", roles: ["admin"] });
  expect(await meOf(key, "acme")).toEqual(await meOf(key));
  expect(await meOf(key)).not.toHaveProperty("tenants");
  const [real, unreal] = [await meOf(key, "globex"), await meOf(key, "nobody")];
  expect(real.error.message.replace("globex", "nobody")).toBe(unreal.error.message);
  expect(await statusOf(gateway.operatorKey, "GET /v1/me", inTenant("acme"))).toBe(403);
});

test("staff who act for a user reach only the tenant that they chose", async () => {
  const me = await meOf(staff.token({ sub: "root", roles: ["admin"] }), "globex", { "tenantry-user": "gus" });
  expect([me.tenant.id, me.user, me.roles, me.tenants]).toEqual(["globex", "gus", [], undefined]);
});

test("a suspension ends staff's streams and requests in that tenant alone", async () => {
  const sue = await staff.token({ sub: "sue" });
  const { sessions } = connect(gateway.url, sue).beta;
  const { id } = await sessions.create(support, { headers: inTenant("acme") });
  const stream = await sessions.events.stream(id, {}, { headers: inTenant("acme") });
  await gateway.operator.post("/v1/tenants/acme/users/staff:sue/suspension");
  for await (const event of stream) expect.unreachable(event.type);
  expect((await meOf(sue, "acme")).error.message).toMatch(/suspended/);
  const me = await meOf(sue);
  expect([me.tenant.id, me.tenants.map((tenant) => tenant.id)]).toEqual(["globex", ["globex", "initech"]]);
});

test("staff's requests count against the tenant that they chose", async () => {
  await gateway.operator.post("/v1/tenants", { body: { id: "slow", limits: { requests_per_minute: 1 } } });
  const sid = await staff.token({ sub: "sid" });
  const statuses = [];
  for (const tenant of ["slow", "slow", "acme"]) statuses.push(await statusOf(sid, "GET /v1/me", inTenant(tenant)));
  expect(statuses).toEqual([200, 429, 200]);
});
