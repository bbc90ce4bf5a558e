import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, request as httpRequest } from "node:http";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import Anthropic, { toFile } from "@anthropic-ai/sdk";
import { getRequestListener } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import express from "express";
import Fastify from "fastify";
import { Hono } from "hono";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import pino from "pino";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { authenticator } from "../src/gateway/authenticate.ts";
import * as mounting from "../src/gateway/host/mount-gateway.ts";
import { createHandler } from "../src/index.ts";
import * as logging from "../src/telemetry/log.ts";
import { Metrics } from "../src/telemetry/metrics.ts";
import { scriptedModel } from "../src/testing/scripted-model.ts";
import { bundledCli } from "./support/bundle.ts";
import {
  addUser,
  builtEnvironment,
  connect,
  decide,
  defer,
  freshDataFolder,
  loopbackServer,
  obey,
  openRunner,
  openSession,
  order,
  programGroup,
  tempDir,
  until,
} from "./support/index.ts";
import { nodeFlags } from "./support/server.ts";

/** The host's own sessions, by cookie. A function stands for a lookup that goes wrong. */
const signedIn = new Map();
const logged = [];
const hosts = {};
let handler;
let services;
let model;
let signer;
let hanging;
/** A session of ann's that tests share, since starting its process is what takes time. */
let chat;

const tools = {
  whoami: { description: "Who.", input: { type: "object" }, run: (_, call) => `${call.tenant.id}/${call.user.id}` },
  pay: {
    description: "Pay.",
    input: { type: "object", properties: { amount: { type: "number" } } },
    approval: { by: "manager", editable: ["amount"] },
    run: ({ amount }) => `Paid ${amount}.`,
  },
};

function authenticate(request) {
  const answer = request.user ?? signedIn.get(request.headers.cookie);
  return typeof answer === "function" ? answer() : answer;
}

function signIn(answer) {
  const cookie = `sid=${signedIn.size}`;
  signedIn.set(cookie, answer);
  return { cookie };
}

async function listen(listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

async function fastifyWith(options, route) {
  const app = Fastify({ forceCloseConnections: true });
  for (const path of ["/agents", "/agents/*"]) app.all(path, options, route);
  defer(() => app.close());
  return app.listen({ host: "127.0.0.1", port: 0 });
}

async function hijack(request, reply) {
  reply.hijack();
  await handler.listener(request.raw, reply.raw);
}

/** Another mount of the same Tenantry. */
async function mountAgain(changes) {
  const gateway = await mounting.mountGateway({ ...services, metrics: new Metrics(), ...changes });
  defer(gateway.close);
  return gateway;
}

const clientOf = (headers, host = hosts.Express) =>
  new Anthropic({
    baseURL: `${host}/agents`,
    apiKey: "unused",
    authToken: null,
    maxRetries: 0,
    defaultHeaders: headers,
  });
const call = (path, headers = {}, init = {}, host = hosts.Express) =>
  fetch(`${host}/agents${path}`, { headers, ...init });
const me = async (headers) => (await call("/v1/me", headers)).json();
const operator = () => connect(`${hosts.Express}/agents`, handler.operatorKey);
const keyOf = async (who) => (await addUser({ ...handler, url: `${hosts.Express}/agents` }, who)).key;
const tokenOf = (claims) =>
  new SignJWT({ iss: "https://id.test", aud: "tenantry", org: "acme", ...claims })
    .setProtectedHeader({ alg: "ES256" })
    .setExpirationTime("10m")
    .sign(signer.privateKey);

async function expectRefusedAndLogged(response, cause) {
  const { error, request_id } = await response.json();
  expect([response.status, error.message]).toEqual([503, expect.stringMatching(/^Your sign-in could not be checked/)]);
  expect(error.message).not.toMatch(cause);
  expect(logged.find((line) => line.request_id === request_id).err.message).toMatch(cause);
}

const NEW_SESSION = JSON.stringify({ agent: "desk", environment_id: "default" });
const JSON_TYPE = { "content-type": "application/json" };
const ann = signIn({ tenant: "acme", user: "ann" });
const admin = signIn({ tenant: "acme", user: "ada", roles: ["admin"], name: "Ada" });

beforeAll(async () => {
  model = await scriptedModel(obey);
  defer(model.close);
  signer = await generateKeyPair("ES256");
  const keys = [await exportJWK(signer.publicKey)];
  const issuer = await loopbackServer((_, response) => response.end(JSON.stringify({ keys })));
  const log = pino({ level: "warn" }, { write: (line) => logged.push(JSON.parse(line)) });
  const spies = [vi.spyOn(mounting, "mountGateway"), vi.spyOn(logging, "makeLog").mockReturnValue(log)];
  handler = await createHandler(
    {
      sandbox: "none",
      agents: { desk: { model: "claude-sonnet-5-6", tools, handoff: { to: "support" } } },
      cors: ["https://app.test"],
      auth: { issuer: "https://id.test", jwks: issuer.url, audience: "tenantry", claims: { tenant: "org" } },
    },
    {
      basePath: "/agents/",
      authenticate,
      data: freshDataFolder(),
      env: { TENANTRY_MODEL_KEY: "scripted", TENANTRY_MODEL_URL: model.url, TENANTRY_SPARES: "0" },
    },
  );
  defer(handler.close);
  [services] = spies[0].mock.calls[0];
  for (const spy of spies) spy.mockRestore();

  const app = express().use(express.json(), express.urlencoded()).use("/agents", handler.listener);
  hosts.Express = await listen(app.get("/own", (_, response) => response.send("own")));
  hosts.Fastify = await fastifyWith({ onRequest: hijack }, () => {});
  const hono = new Hono().all("/agents/*", async ({ env }) => {
    await handler.listener(env.incoming, env.outgoing);
    return RESPONSE_ALREADY_SENT;
  });
  hosts.Hono = await listen(getRequestListener(hono.fetch, { overrideGlobalObjects: false }));
  hosts["node:http"] = await listen(handler.listener);
  chat = (await openSession(clientOf(ann), "desk")).id;
  // Sent now, so that its time runs out while the other tests run.
  hanging = call(
    "/v1/me",
    signIn(() => new Promise(() => {})),
  );
  hanging.catch(() => {});
});

describe.each(["Express", "Fastify", "Hono", "node:http"])("in %s", (name) => {
  test("the official client streams a turn whose tool knows the host's user", async () => {
    const client = clientOf(ann, hosts[name]);
    const stream = await client.beta.sessions.events.stream(chat);
    await client.beta.sessions.events.send(chat, { events: [order(["whoami", {}])] });
    const seen = [];
    for await (const event of stream) if (seen.push(event) && event.type === "session.status_idle") break;
    expect(seen.find(({ type }) => type.endsWith("tool_result")).content[0].text).toBe("acme/ann");
  });

  test("a file goes up and comes down", async () => {
    const { files } = clientOf(ann, hosts[name]).beta;
    const { id } = await files.upload({ file: await toFile(Buffer.from("x".repeat(200_000)), "a.txt") });
    expect(await (await files.download(id)).text()).toHaveLength(200_000);
  });

  test("the console and the OpenAPI document are right under the path", async () => {
    const page = await call("?code=1", {}, {}, hosts[name]);
    expect(page.url).toBe(`${hosts[name]}/agents/?code=1`);
    const script = await fetch(new URL(/src="([^"]+\.js)"/.exec(await page.text())[1], page.url));
    expect([script.status, script.headers.get("content-type")]).toEqual([200, expect.stringContaining("javascript")]);
    await script.body.cancel();
    expect((await (await call("/openapi.json", {}, {}, hosts[name])).json()).servers).toEqual([{ url: "/agents" }]);
  });
});

describe("the path", () => {
  test.each([
    ["no basePath, under Express's own", undefined, "/agents", "/agents"],
    ["no basePath, at the root", undefined, "/", ""],
    ["a basePath that the API's paths also start with", "/v1", "/v1", "/v1"],
    ["a basePath that Express takes only a part of", "/api/agents", "/api", "/api/agents"],
  ])("works with %s", async (_, basePath, mount, prefix) => {
    const url = (await listen(express().use(mount, (await mountAgain({ basePath })).listener))) + prefix;
    expect(await (await fetch(`${url}/v1/me`, { headers: ann })).json()).toMatchObject({ user: "ann" });
    expect((await (await fetch(`${url}/openapi.json`)).json()).servers?.[0].url ?? "").toBe(prefix);
    expect((await fetch(url, { method: "HEAD" })).url).toBe(`${url}/`);
  });

  test("is named as the cause when the mount has another", async () => {
    const host = await listen(express().all("/bot/*rest", handler.listener));
    expect(await (await fetch(`${host}/bot/v1/me`, { headers: ann })).text()).toMatch(
      /\/bot.* out of the URL.*basePath/,
    );
    expect(await (await call("/v1/nothing", ann)).text()).toContain("/agents/openapi.json lists");
  });

  test("ends at a slash", async () => {
    expect((await call("v1/me", ann, {}, hosts["node:http"])).status).toBe(404);
  });
});

describe("the host's sign-in", () => {
  test("sees what the host's middleware put on the request, and may use numbers", async () => {
    const app = express().use((request, _, next) => {
      request.user = { tenant: 7, user: 42, roles: null, name: " ", passwordHash: "x" };
      next();
    });
    const host = await listen(app.use("/agents", handler.listener));
    expect(await clientOf({}, host).get("/v1/me")).toMatchObject({ tenant: { id: "7" }, user: "42", roles: [] });
  });

  test("leaves a stranger with a 401, or with the key or token that they sent", async () => {
    const refused = await call("/v1/me", signIn(null));
    expect([refused.status, (await refused.json()).error.message]).toEqual([
      401,
      expect.stringMatching(/not signed in/),
    ]);
    expect(await me({ authorization: `Bearer ${await tokenOf({ sub: "tom" })}` })).toMatchObject({ user: "tom" });
    expect((await call("/v1/me", { "x-api-key": "wrong" })).status).toBe(401);
  });

  test("gives way to Tenantry's own keys, and to nothing else", async () => {
    expect(await me({ ...ann, "x-api-key": handler.operatorKey })).toMatchObject({ operator: true });
    expect(await me({ ...ann, "x-api-key": await keyOf({ tenant: "acme", user: "max" }) })).toMatchObject({
      user: "max",
    });
    expect((await call("/v1/me", { ...ann, "x-api-key": "tnk_revoked" })).status).toBe(401);
    expect(await me({ ...ann, "x-api-key": "unused", authorization: "Bearer the.hosts.own" })).toMatchObject({
      user: "ann",
    });
  });

  test("is optional", async () => {
    const host = await listen((await mountAgain({ askHost: undefined })).listener);
    const refused = await call("/v1/me", { ...ann, origin: "https://app.test" }, {}, host);
    expect([refused.status, refused.headers.get("access-control-allow-credentials")]).toEqual([401, null]);
    expect(await connect(`${host}/agents`, handler.operatorKey).get("/v1/me")).toMatchObject({ operator: true });
  });

  test("names the person in a handoff until they are erased, and may bring a role that no key holds", async () => {
    const sam = clientOf(signIn({ tenant: "acme", user: "u7", roles: ["support"], name: 'Sam "S" Ødegård' }));
    const session = await openSession(clientOf(ann), "desk");
    await sam.post(`/v1/sessions/${session.id}/handoff/take`);
    await sam.post(`/v1/sessions/${session.id}/handoff/messages`, { body: { text: "Hello." } });
    await sam.post(`/v1/sessions/${session.id}/handoff/return`);
    expect(await session.events("agent.message")).toMatchObject([{ person: { name: 'Sam "S" Ødegård' } }]);
    await clientOf(admin).delete("/v1/tenants/acme/users/u7");
    await until(async () => !JSON.stringify(await session.events()).includes("Ødegård"));
    expect(await session.events("agent.message")).toMatchObject([{ content: [{ text: "Hello." }], person: {} }]);

    await session.post(order(["pay", { amount: 1 }]));
    const { id } = await session.nth("agent.mcp_tool_use", 1);
    await clientOf(admin).post(`/v1/approvals/${id}/reassign`, { body: { roles: ["director"] } });
    await session.post({ type: "user.interrupt" });
  });

  test("gives the caller's name, as a token does, unless they act for another", async () => {
    const authenticated = authenticator(services);
    const who = async (headers) => {
      const req = { header: (name) => headers[name], url: "http://host/" };
      const { caller, name } = await authenticated({ req, env: { incoming: { headers } }, var: {} });
      return [caller.user, caller.signedIn, name];
    };
    expect(await who(admin)).toEqual(["ada", "host", "Ada"]);
    expect(await who({ ...admin, "tenantry-user": "bo" })).toEqual(["bo", "host", undefined]);
    expect(await who({ "x-api-key": await tokenOf({ sub: "tom", name: "Tom" }) })).toEqual(["tom", "token", "Tom"]);
    expect(await who({ "x-api-key": await tokenOf({ sub: "tom", name: "a\nb" }) })).toEqual([
      "tom",
      "token",
      undefined,
    ]);
  });

  test.each([
    [() => Promise.reject(new Error("redis://secret is down")), /redis:\/\/secret/],
    [() => JSON.parse("{"), /JSON/],
    [true, /Give \{ tenant/],
    [{ user: "ann" }, /tenant must be/],
    [{ tenant: "../acme", user: "ann" }, /tenant must be/],
    [{ tenant: "acme", user: "" }, /user must be/],
    [{ tenant: "acme", user: 2 ** 53 }, /user must be/],
    [{ tenant: "acme", user: "ann", roles: [{ name: "admin" }] }, /roles must be/],
  ])("lets nobody in, and tells only the log why, after %o", async (answer, cause) => {
    const token = await tokenOf({ sub: "tom" });
    await expectRefusedAndLogged(await call("/v1/me", { ...signIn(answer), "x-api-key": token }), cause);
  });

  test("creates a tenant once, however many requests race, and never mixes two letter cases", async () => {
    const first = signIn({ tenant: "Initech", user: "ivy", roles: ["admin"] });
    const answers = await Promise.all(Array.from({ length: 5 }, () => me(first)));
    expect(answers.map(({ tenant }) => tenant.id)).toEqual(Array(5).fill("Initech"));
    expect((await clientOf(first).get("/v1/audit")).data).toMatchObject([{ action: "tenant.created", actor: "host" }]);
    await expect(clientOf(signIn({ tenant: "initech", user: "ivy" })).get("/v1/me")).rejects.toThrow(
      /403.*letter case/,
    );
  });

  test("is subject to suspension, the rate limit and the rule for tenantry-user", async () => {
    await operator().post("/v1/tenants", { body: { id: "slow", limits: { requests_per_minute: 1 } } });
    const sam = signIn({ tenant: "slow", user: "sam" });
    expect([(await call("/v1/me", sam)).status, (await call("/v1/me", sam)).status]).toEqual([200, 429]);
    await operator().post("/v1/tenants/acme/users/sue/suspension");
    await expect(clientOf(signIn({ tenant: "acme", user: "sue" })).get("/v1/me")).rejects.toThrow(/403.*suspended/);
    await expect(clientOf({ ...ann, "tenantry-user": "bo" }).get("/v1/me")).rejects.toThrow(/403.*Only an admin/);
  });

  test("ends a stream once it no longer holds, and keeps one that does", async () => {
    const eve = { tenant: "acme", user: "eve", roles: ["clerk"] };
    const { id } = await openSession(clientOf(signIn(eve)), "desk");
    const later = [undefined, { ...eve, user: "ann" }, { ...eve, roles: [] }, () => Promise.reject(new Error()), eve];
    const cookies = later.map(() => signIn(eve));
    const streams = await Promise.all(cookies.map((each) => clientOf(each).beta.sessions.events.stream(id)));
    for (const [index, { cookie }] of cookies.entries()) signedIn.set(cookie, later[index]);

    const now = Date.now;
    const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + 10_000);
    defer(() => clock.mockRestore());
    await clientOf(signIn(eve)).beta.sessions.update(id, { title: "Secret" });
    const firsts = await Promise.all(streams.map((stream) => stream[Symbol.asyncIterator]().next()));
    expect(firsts.map(({ done }) => done)).toEqual([true, true, true, true, false]);
    streams.at(-1).controller.abort();
  });
});

describe("another site", () => {
  const post = (headers, body = NEW_SESSION) => call("/v1/sessions", { ...ann, ...headers }, { method: "POST", body });

  test.each([
    { origin: "https://evil.test", "sec-fetch-site": "cross-site" },
    { origin: "https://evil.test" },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
    { origin: "https://blog.shop.test", "sec-fetch-site": "same-site" },
    { "sec-fetch-site": "cross-site" },
  ])("cannot use the cookie, with %o", async (from) => {
    const form = new FormData();
    form.set("file", new Blob(["x"]), "a.txt");
    const headers = { ...ann, ...from };
    const answers = await Promise.all([
      post(from),
      call("/v1/files", headers, { method: "POST", body: form }),
      call(`/v1/sessions/${chat}/archive`, headers, { method: "POST" }),
      call("/v1/me", headers),
    ]);
    expect(answers.map(({ status }) => status)).toEqual([403, 403, 403, 403]);
    expect((await answers[0].json()).error.message).toContain('"cors"');
  });

  test("is not the host's own page, a client that is no browser, or a caller with a key", async () => {
    const key = await keyOf({ tenant: "acme", user: "max" });
    for (const from of [
      {},
      { origin: hosts.Express },
      { origin: "https://before-a-proxy.test", "sec-fetch-site": "same-origin" },
      { "sec-fetch-site": "none" },
      { origin: "https://evil.test", "x-api-key": key },
    ])
      expect([from, (await post(from)).status]).toEqual([from, 200]);
  });

  test("can if cors lists it, with credentials", async () => {
    const from = { origin: "https://app.test", "sec-fetch-site": "cross-site" };
    const allowed = ({ status, headers }) => [
      status,
      headers.get("access-control-allow-origin"),
      headers.get("access-control-allow-credentials"),
    ];
    expect(allowed(await call("/v1/sessions", from, { method: "OPTIONS" }))).toEqual([204, from.origin, "true"]);
    expect(allowed(await post(from))).toEqual([200, from.origin, "true"]);
    expect(allowed(await call("/v1/sessions", { origin: "https://evil.test" }, { method: "OPTIONS" }))[1]).toBe(null);
  });
});

describe("a body that the host has read", () => {
  const create = (host, type = JSON_TYPE) =>
    call("/v1/sessions", { ...ann, ...type }, { method: "POST", body: NEW_SESSION }, host);
  const behind = (parser) => listen(express().use(parser).use("/agents", handler.listener));
  const upload = async (host) =>
    clientOf(ann, host).beta.files.upload({ file: await toFile(Buffer.from("hi"), "a.txt") });

  test("is used as bytes, as text, or as the JSON put on the request", async () => {
    const raw = await behind(express.raw({ type: "*/*" }));
    const fastify = await fastifyWith({}, (request, reply) => {
      request.raw.body = request.body;
      return hijack(request, reply);
    });
    for (const host of [raw, await behind(express.text({ type: "*/*" })), fastify])
      expect(await (await create(host)).json()).toMatchObject({ type: "session" });
    expect(await upload(raw)).toMatchObject({ size_bytes: 2 });
  });

  test("is refused with the remedy if it is gone, and never taken as empty", async () => {
    const lost = [
      await create(await fastifyWith({}, hijack)),
      await create(hosts.Express, { "content-type": "application/x-www-form-urlencoded" }),
    ];
    for (const answer of lost)
      expect([answer.status, (await answer.json()).error.message]).toEqual([
        500,
        expect.stringMatching(/before its body parser/),
      ]);
    const drained = await behind((request, _, next) => request.resume().on("end", next));
    await expect(upload(drained)).rejects.toThrow(/500.*before its body parser/);
  });

  test("may be empty", async () => {
    const { id } = await openSession(clientOf(ann), "desk");
    expect((await call(`/v1/sessions/${id}/archive`, { ...ann, ...JSON_TYPE }, { method: "POST" })).status).toBe(200);
  });

  test("cannot round an approver's edit unnoticed", async () => {
    const session = await openRunner(clientOf(ann), "desk");
    await session.post(order(["pay", { amount: 5 }]));
    const [id] = await session.waiting();
    const max = signIn({ tenant: "acme", user: "max", roles: ["manager"] });
    const body = '{ "result": "allow", "input": { "amount": 0.12345678901234567891 } }';
    const refused = await call(`/v1/approvals/${id}`, { ...max, ...JSON_TYPE }, { method: "POST", body });
    expect((await refused.json()).error.message).toMatch(/too precise/);
    await decide(clientOf(max), id, { result: "allow", input: { amount: 4.35 } });
    await session.nth("session.status_idle", 2);
    expect(model.requests.at(-1).results[0].text).toContain("Paid 4.35.");
  });
});

test("an upload whose client left while the host looked it up is given up", async () => {
  const counted = async () => (await services.metrics.scrape()).includes('route="POST /v1/files",status="400"');
  let asked;
  const host = await listen((request, response) => {
    const left = new Promise((resolve) => request.once("close", resolve));
    request.user = () => left.then(() => signedIn.get(ann.cookie));
    asked = handler.listener(request, response);
  });
  const headers = { "content-type": "multipart/form-data; boundary=b", "content-length": "1000" };
  const upload = httpRequest(`${host}/agents/v1/files`, { method: "POST", headers }).on("error", () => {});
  upload.write("--b\r\n");
  await until(() => asked !== undefined);
  expect(await counted()).toBe(false);
  upload.destroy();
  await asked;
  await until(counted);
});

test.each([
  [{ basePath: "agents" }, /basePath must be a path such as "\/agents"/],
  [{ basePath: "/agents/*" }, /basePath must be/],
  [{ basePath: "//evil.test" }, /basePath must be/],
  [{ basePath: "/a/../b" }, /basePath must be/],
  [{ authenticate: "cookie" }, /authenticate must be a function/],
  [{ authenticat() {} }, /no option "authenticat". Did you mean "authenticate"/],
  [{ port: 80, role: "worker" }, /2 mistakes.*no option "port".*role must be/s],
  [null, /must be an object/],
])("the options %o are refused", async (options, cause) => {
  await expect(createHandler({ agents: {} }, options && { env: {}, ...options })).rejects.toThrow(cause);
});

test("a config may be given as the path of its TypeScript file", async () => {
  const file = join(tempDir(), "tenantry.config.ts");
  writeFileSync(file, 'const model: string = "m";\nexport default { agents: { desk: { model, colour: 1 } } };');
  await expect(createHandler(file, { env: {} })).rejects.toThrow(/tenantry\.config\.ts.*colour/s);
  writeFileSync(
    `${file}.mts`,
    'export default { sandbox: "none" as const, agents: { typed: { model: "claude-sonnet-5-6" } } };',
  );
  const env = { TENANTRY_MODEL_KEY: "scripted", TENANTRY_MODEL_URL: model.url, TENANTRY_LOG_LEVEL: "warn" };
  const own = await createHandler(`${file}.mts`, { basePath: "/agents", authenticate, data: freshDataFolder(), env });
  defer(own.close);
  expect((await clientOf(admin, await listen(own.listener)).get("/v1/agents")).data).toMatchObject([{ id: "typed" }]);
});

test("a host keeps its globals and its uncaught errors, and exits by itself after close", async () => {
  const own = await scriptedModel([{ calls: [{ tool: "ping", input: {} }] }, "Done."]);
  defer(own.close);
  const entry = new URL("../index.js", pathToFileURL(bundledCli)).href;
  const program = join(import.meta.dirname, "fixtures/host.mjs");
  const host = programGroup().start([process.execPath, ...nodeFlags, program, entry, freshDataFolder(), own.url], {
    env: builtEnvironment(),
  });
  const [printed] = await host.waitFor(/^\{"changed".*/m);
  expect(JSON.parse(printed)).toEqual({ changed: [], heard: ["the host's own"] });
  expect(own.requests[1].results[0].text).toBe("pong");
  expect(await host.exited).toBe(0);
});

test("a sign-in that hangs lets nobody in", async () => {
  await expectRefusedAndLogged(await hanging, /did not answer/);
});

// Last, since it closes what the others share.
test("close lets a turn and a request finish, ends streams, and answers 503 while the host goes on", async () => {
  let answer;
  model.script(
    () =>
      new Promise((resolve) => {
        answer = resolve;
      }),
  );
  const { events } = clientOf(ann).beta.sessions;
  const stream = await events.stream(chat);
  await events.send(chat, { events: [order()] });
  const arrived = vi.fn(() => signedIn.get(ann.cookie));
  const underWay = httpRequest(`${hosts.Hono}/agents/v1/sessions`, { method: "POST", headers: signIn(arrived) });
  underWay.flushHeaders();
  await until(() => answer && arrived.mock.calls.length > 0);

  const closing = handler.close();
  expect((await call("/v1/me", ann)).status).toBe(503);
  answer("Bye.");
  const types = [];
  for await (const { type } of stream) types.push(type);
  expect(types).toContain("agent.message");
  const [response] = await once(underWay.end(NEW_SESSION), "response");
  expect(response.resume().statusCode).toBe(200);
  await closing;

  await expect(clientOf(ann).get("/v1/me")).rejects.toThrow(/503.*stopping/);
  expect(await (await fetch(`${hosts.Express}/own`)).text()).toBe("own");
});
