import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { beforeAll, expect, test } from "vitest";
import { gatewayAlone, message, support } from "./support/gateway.ts";
import { addUser, connect, loopbackServer, until } from "./support/index.ts";

let gateway;
let issuer;
let signer;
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
  gateway = await gatewayAlone("embedded", { auth: auth(issuer.url), cors: ["https://app.test/"] });
  await addUser(gateway, { tenant: "acme" });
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
