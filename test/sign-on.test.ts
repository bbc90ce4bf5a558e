import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import pino from "pino";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { checkConfig } from "../src/config/check.ts";
import { startGateway } from "../src/gateway/start-gateway.ts";
import { Metrics } from "../src/telemetry/metrics.ts";
import { gatewayAlone, message, support } from "./support/gateway.ts";
import { addUser, connect, defer, loopbackServer, until } from "./support/index.ts";
import { startIssuer } from "./support/issuer.ts";
import { answerTo, startOidc } from "./support/oidc.ts";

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

/** Another gateway of the same fleet, with this config. */
async function beside(config) {
  const logged = [];
  const { url, close } = await startGateway({
    ...gateway.options,
    config: checkConfig({ agents: {}, ...config }),
    metrics: new Metrics(),
    log: pino({ level: "warn" }, { write: (line) => logged.push(line) }),
  });
  defer(close);
  async function send(path: string, body?: object, key?: string) {
    const init = { method: body ? "POST" : "GET", body: JSON.stringify(body), headers: key && { "x-api-key": key } };
    const response = await fetch(`${url}/v1/${path}`, init);
    return { status: response.status, ...(await response.json()) };
  }
  return { url, logged, send };
}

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
  const other = await beside({ auth: auth(down.url) });
  expect((await other.send("me", undefined, await token())).status).toBe(503);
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
  expect(await allowed(await beside({}), "https://app.test")).toBeNull();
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

test("roles under the issuer's own id for an organisation hold in the token's tenant, but another tenant's do not", async () => {
  const rolesUnder = async (id) => (await meOf(token({ realm: { roles: { manager: { [id]: "a.test" } } } }))).roles;
  expect([await rolesUnder("229184735"), await rolesUnder("globex")]).toEqual([["manager"], []]);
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
  await gateway.append(id, [{ body: message("Secret") }]);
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

test("one issuer needs no list and draws no warning, and one of several with no limit does", async () => {
  const alone = await beside({ auth: auth(issuer.url) });
  expect([(await alone.send("me", undefined, await token())).user, alone.logged]).toEqual(["ann", []]);
  const { logged } = await beside({ auth: [auth(issuer.url), staff.auth] });
  expect(logged).toEqual([expect.stringContaining("auth[0] (https://id.test) may speak for every tenant")]);
});

describe("signing in to the console", () => {
  const console_url = "https://console.test/agents/";
  const accounts = {
    max: { org_id: "acme", roles: ["manager"], name: "Max" },
    nobody: {},
    everywhere: { org_id: ["acme", ...Array.from({ length: 1000 }, (_, index) => `tenant-${index}`)] },
  };
  let oidc;
  let one;
  let two;

  async function started(options = {}) {
    const provider = await startOidc(accounts, options);
    provider.allow(console_url);
    return provider;
  }
  const begin = async (at) => at.send("sign-in", { issuer: (await at.send("sign-in")).issuers[0].id, console_url });
  async function answered(at, account = "max") {
    const { authorization_url, attempt } = await begin(at);
    return { attempt, answer: await answerTo(authorization_url, account) };
  }
  const signIn = async (at, account?) => at.send("sign-in/complete", await answered(at, account));
  const withLogin = (login) => beside({ auth: { ...oidc.auth, login: { ...oidc.auth.login, ...login } } });

  beforeAll(async () => {
    oidc = await started();
    [one, two] = [await beside({ auth: oidc.auth }), await beside({ auth: oidc.auth, publicUrl: console_url })];
  });

  test("begins on one gateway and ends on another, with claims that only userinfo has", async () => {
    const begun = await begin(one);
    expect([...new URL(begun.authorization_url).searchParams.keys()].sort().join(" ")).toBe(
      "client_id code_challenge code_challenge_method nonce redirect_uri response_type scope state",
    );
    const body = { attempt: begun.attempt, answer: await answerTo(begun.authorization_url, "max") };
    const { token } = await two.send("sign-in/complete", body);
    const me = { tenant: { id: "acme" }, user: "max", name: "Max", roles: ["manager"] };
    expect(await one.send("me", undefined, token)).toMatchObject(me);
    expect((await one.send("sign-in/complete", body)).error.message).toMatch(/already used. Sign in again/);
    const forged = [begun.attempt, `${token.split(".")[0]}.${begun.attempt}`, token.slice(0, -4)];
    for (const key of forged) expect((await one.send("me", undefined, key)).status).toBe(401);
  });

  test("works for a public client, with claims that only the ID token has", async () => {
    const at = await beside({ auth: (await started({ publicClient: true, inIdToken: true })).auth });
    expect((await at.send("me", undefined, (await signIn(at)).token)).roles).toEqual(["manager"]);
  });

  test("takes the claims of an access token that the API would take", async () => {
    const resourceIndicators = {
      defaultResource: () => "https://api.test/",
      useGrantedResource: () => true,
      getResourceServerInfo: () => ({
        audience: "tenantry",
        scope: "",
        accessTokenFormat: "jwt",
        jwt: { sign: { alg: "ES256" } },
      }),
    };
    const features = { devInteractions: { enabled: false }, resourceIndicators };
    const provider = await started({ configuration: { features, extraTokenClaims: () => ({ roles: ["director"] }) } });
    const at = await beside({ auth: provider.auth });
    expect((await at.send("me", undefined, (await signIn(at)).token)).roles).toEqual(["director"]);
  });

  test("lasts as long as the ID token or `lifetime`, and no longer than the config allows it", async () => {
    const [usual, longer] = [await signIn(one), await signIn(await withLogin({ lifetime: "1h" }))];
    const status = async (at, { token }) => (await at.send("me", undefined, token)).status;
    expect(await status(await beside({ auth: { ...oidc.auth, tenants: ["globex"] } }), usual)).toBe(403);
    expect(await status(await beside({ auth: { ...oidc.auth, login: undefined } }), usual)).toBe(401);
    const slow = await answered(one);
    defer(vi.useRealTimers);
    vi.setSystemTime(Date.now() + 31 * 60_000);
    expect([await status(one, usual), await status(one, longer)]).toEqual([401, 200]);
    expect((await one.send("sign-in/complete", slow)).error.message).toMatch(/took over 30 minutes/);
  });

  test("refuses the answer to another attempt, even with this one's state", async () => {
    const [ours, theirs] = [await answered(one), await answered(one)];
    const complete = async (answer) => (await one.send("sign-in/complete", { ...ours, answer })).error.message;
    expect(await complete(theirs.answer)).toMatch(/belongs to another sign-in/);
    const swapped = new URLSearchParams(ours.answer);
    swapped.set("code", new URLSearchParams(theirs.answer).get("code"));
    expect(await complete(String(swapped))).toMatch(/has expired or was already used/);
  });

  test("gives each of several issuers its own way back, so that none is handed another's code", async () => {
    const rogue = await loopbackServer((_, response) => {
      const endpoints = { authorization_endpoint: `${rogue.url}/auth`, token_endpoint: `${rogue.url}/token` };
      response.setHeader("content-type", "application/json").end(JSON.stringify({ issuer: rogue.url, ...endpoints }));
    });
    const at = await beside({ auth: [{ ...oidc.auth, issuer: rogue.url }, oidc.auth] });
    const honest = await at.send("sign-in", { issuer: (await at.send("sign-in")).issuers[1].id, console_url });
    const misled = await begin(at);
    const answer = new URLSearchParams(await answerTo(honest.authorization_url, "max"));
    // Many issuers do not name themselves in their answer.
    answer.delete("iss");
    answer.set("state", new URL(misled.authorization_url).searchParams.get("state"));
    answer.set("via", `return/${new URL(rogue.url).host}`);
    const back = await fetch(`${at.url}/return/${new URL(oidc.url).host}?${answer}`, { redirect: "manual" });
    const onward = new URL(back.headers.get("location"), back.url);
    expect(onward.origin + onward.pathname).toBe(`${at.url}/`);
    const { error } = await at.send("sign-in/complete", { attempt: misled.attempt, answer: onward.search });
    expect(error.message).toMatch(/belongs to another sign-in/);
    expect(rogue.requests.map(({ url }) => url)).toEqual(["/.well-known/openid-configuration"]);
    expect((await fetch(`${at.url}/return/evil.test`, { redirect: "manual" })).status).toBe(404);
  });

  test("refuses an ID token with another nonce, or one that the issuer's configured keys did not sign", async () => {
    const { authorization_url, attempt } = await begin(one);
    const answer = await answerTo(authorization_url.replace(/nonce=[^&]+/, "nonce=other"), "max");
    const otherKeys = await beside({ auth: { ...oidc.auth, jwks: globex.auth.jwks } });
    for (const { error } of [await one.send("sign-in/complete", { attempt, answer }), await signIn(otherKeys)])
      expect(error.message).toMatch(/^The answer from Example ID could not be verified/);
  });

  test("names the cause when it grants no tenant or too many, the secret is wrong, or the issuer is down", async () => {
    expect((await signIn(one, "nobody")).error.message).toMatch(/no usable claim "org_id" for you/);
    expect((await signIn(one, "everywhere")).error.message).toMatch(/more tenants and roles than fit/);
    const mistaken = await withLogin({ clientSecret: "a wrong secret" });
    expect((await signIn(mistaken)).error.message).toMatch(/^Example ID refused this server/);
    expect(mistaken.logged).toEqual([expect.stringContaining("a sign-in failed")]);
    expect(mistaken.logged[0]).not.toContain("wrong secret");
    const down = await loopbackServer((_, response) => response.writeHead(502).end());
    expect(await begin(await beside({ auth: { ...oidc.auth, issuer: down.url } }))).toMatchObject({
      status: 503,
      error: { message: expect.stringMatching(/^Example ID cannot be reached/) },
    });
  });

  test("lists an issuer that has a list of tenants only to a visitor who names one", async () => {
    const entry = (label, tenants) => ({ ...oidc.auth, audience: label, tenants, login: { clientId: "c", label } });
    const at = await beside({ auth: [entry("Acme", ["acme"]), entry("Globex", ["globex"]), entry("Staff", "all")] });
    const labels = async (query) => (await at.send(`sign-in${query}`)).issuers.map(({ label }) => label).join();
    expect(await Promise.all(["", "?tenant=acme", "?tenant=none"].map(labels))).toEqual([
      "Staff",
      "Acme,Staff",
      "Staff",
    ]);
  });

  test("returns only to `publicUrl`, and limits what a stranger may send", async () => {
    const [{ id }] = (await two.send("sign-in")).issuers;
    const elsewhere = await two.send("sign-in", { issuer: id, console_url: "https://evil.test/" });
    expect(elsewhere.error.message).toMatch(/Open https:\/\/console.test\/agents\/$/);
    expect((await two.send("sign-in/complete", { attempt: "x".repeat(17_000), answer: "" })).status).toBe(413);
    expect((await two.send("sign-in", { issuer: "other", console_url })).status).toBe(404);
  });
});
