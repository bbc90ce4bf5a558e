import { once } from "node:events";
import { request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { connect } from "node:tls";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { defer } from "../../../test/support/cleanup.ts";
import { loopbackServer } from "../../../test/support/loopback.ts";
import { secretApi, testAuthority } from "../../../test/support/secret-api.ts";
import { tempDir } from "../../../test/support/temp-dir.ts";
import { until } from "../../../test/support/until.ts";
import { addressGuard } from "../../net/guard.ts";
import { startNetworkProxy } from "../network-proxy.ts";
import { createAuthority } from "./authority.ts";
import { Interceptor } from "./interceptor.ts";
import { hostRoots } from "./roots.ts";

const [value, placeholder] = ["made-up/Key+4471", "tenantry_secret_0123456789abcdef0123456789abcdef"];
const bearer = { authorization: `Bearer ${placeholder}` };
const PACKERS = { gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync };
let real;
let own;
let api;
let socketPath;
let secrets;
let covered;
let record;
let events;
let intercept;

beforeAll(async () => {
  [real, own] = await Promise.all([testAuthority(), createAuthority()]);
  api = await secretApi(real, [value], {
    "/packed": ({ headers: { "x-as": as } }, response) =>
      response.writeHead(200, { "content-encoding": as }).end((PACKERS[as] ?? String)(`It is ${value}.`)),
    "/transfer": (_, response) =>
      response.writeHead(200, { "transfer-encoding": "gzip, chunked" }).end(gzipSync(value)),
    "/part": (_, response) => response.writeHead(206, { "content-range": "bytes 0-3/16" }).end(value.slice(0, 4)),
    "/upgrade": (_, response) => response.writeHead(101, { connection: "upgrade", upgrade: "other" }).end(value),
    "/away": (_, response) => {
      const headers = { location: `/?key=${encodeURIComponent(value)}`, "set-cookie": [`a=${value}`, "b=2"] };
      response.writeHead(302, { ...headers, [`x-${Buffer.from(value).toString("hex")}`]: "1", trailer: "x-late" });
      response.addTrailers({ "x-late": value });
      response.end();
    },
    "/events": (_, response) => {
      events = response;
      response.write("data: first\n\n");
    },
  });
});

beforeEach(async () => {
  secrets = [{ name: "KEY", placeholder, value, header: true, body: true }];
  covered = () => true;
  record = async () => {};
  api.requests.length = 0;
  await startProxy();
});

async function startProxy(more = {}) {
  socketPath = join(tempDir(), "proxy");
  const guard = addressGuard(["127.0.0.1"]);
  intercept = new Interceptor({
    authority: own,
    trusted: hostRoots(real.file).context,
    covers: async () => covered(),
    secretsFor: async () => secrets,
    record: (...use) => record(...use),
    count: () => {},
  });
  const proxy = await startNetworkProxy({
    socket: socketPath,
    allowed: (host) => host === "127.0.0.1",
    guard,
    record: async () => {},
    intercept,
    ...more,
  });
  defer(proxy.close);
  defer(guard.close);
}

async function tunnel({ host }) {
  return (await once(request({ socketPath, method: "CONNECT", path: host }).end(), "connect"))[1];
}

async function open(path, { to = api, ca = own, tls = {}, body = undefined, ...options } = {}) {
  const secure = connect({ socket: await tunnel(to), host: "127.0.0.1", ca: ca.certificate, ...tls });
  return (await once(request({ createConnection: () => secure, path, ...options }).end(body), "response"))[0];
}

async function call(path, options = {}) {
  const answer = await open(path, options);
  const body = await text(answer);
  const { statusCode: status, statusMessage, rawHeaders, rawTrailers, headers } = answer;
  return { status, headers, body, all: [statusMessage, ...rawHeaders, ...rawTrailers, body].join("\n") };
}

test("the host gets the secret over TLS, and the client gets its echoes as the placeholder", async () => {
  expect((await call("/", { headers: bearer })).body).toBe("Welcome.");
  const { all, body } = await call("/echo", { method: "POST", headers: bearer, body: placeholder });
  expect(api.requests[1]).toMatchObject({ body: value, headers: { "content-length": `${value.length}` } });
  expect(JSON.parse(body)).toMatchObject({ ...bearer, body: placeholder });
  expect(all.split(placeholder)).toHaveLength(6);
});

test("a redirect, a header's name and a trailer do not give it away, though the request did not carry it", async () => {
  const { headers, all } = await call("/away");
  expect(headers).toMatchObject({
    location: `/?key=${placeholder}`,
    "set-cookie": [`a=${placeholder}`, "b=2"],
    [`x-${placeholder}`]: "1",
  });
  expect(all).not.toContain("4471");
});

test.each(Object.keys(PACKERS))("an answer in %s is unpacked and scrubbed", async (as) => {
  const { headers, body } = await call("/packed", { headers: { "x-as": as, "accept-encoding": "zstd" } });
  expect([body, headers["content-encoding"]]).toEqual([`It is ${placeholder}.`, undefined]);
  expect(api.requests[0].headers["accept-encoding"]).toBe("identity");
});

test.each([
  ["an unknown encoding", "/packed", { headers: { "x-as": "zstd" } }, 502],
  ["an unknown encoding", "/transfer", {}, 502],
  ["a range of bytes", "/part", {}, 502],
  ["an upgrade", "/upgrade", {}, 502],
  ["TRACE", "/", { method: "TRACE", headers: bearer }, 405],
  ["WebSocket", "/", { headers: { connection: "upgrade", upgrade: "websocket" } }, 501],
  ["a path and not a URL", "https://other.test/", { headers: bearer }, 400],
])("it refuses %s, at %s", async (why, path, options, status) => {
  expect(await call(path, options)).toMatchObject({ status, body: expect.stringContaining(why) });
  expect(api.requests).toHaveLength(status === 502 ? 1 : 0);
});

test("a client can ask for no range, and its Host header and TLS name choose nothing", async () => {
  const headers = { ...bearer, host: "other.test", range: "bytes=0-3", "x-ms-range": "bytes=0-3" };
  await call("/", { headers, tls: { servername: "other.test", checkServerIdentity: () => undefined } });
  expect(api.requests[0].headers).toEqual({
    authorization: `Bearer ${value}`,
    host: api.host,
    "accept-encoding": "identity",
    connection: "close",
  });
});

test("a host whose certificate is for another name, or from an unknown authority, is sent nothing", async () => {
  for (const to of [await secretApi(real, [], {}, "other.test"), await secretApi(own, [])]) {
    expect(await call("/", { to, headers: bearer })).toMatchObject({
      status: 502,
      body: expect.stringMatching(/cert/),
    });
    expect(to.requests).toEqual([]);
  }
});

test("events flow as they come, and an open stream is scrubbed of the old value and of a new one", async () => {
  const stream = (await open("/events"))[Symbol.asyncIterator]();
  expect(String((await stream.next()).value)).toBe("data: first\n\n");
  secrets = [{ ...secrets[0], value: "made-up-second" }];
  await call("/", { headers: bearer });
  expect(api.requests[1].headers.authorization).toBe("Bearer made-up-second");
  events.end(`data: ${value} made-up-second\n\n`);
  expect(await text(stream)).toBe(`data: ${placeholder} ${placeholder}\n\n`);
});

test("a host with no secret keeps its own TLS, until it is about to be sent one", async () => {
  covered = () => false;
  const unread = await open("/events", { ca: real, headers: bearer });
  expect(api.requests[0].headers).toMatchObject(bearer);
  covered = () => true;
  const cut = expect(text(unread)).rejects.toThrow("aborted");
  await call("/", { headers: bearer });
  events.end(value);
  await cut;
});

test.each([{ headers: bearer }, { method: "POST", headers: { "transfer-encoding": "chunked" }, body: placeholder }])(
  "a secret whose use cannot be recorded is not sent: %j",
  async (options) => {
    record = () => Promise.reject(new Error("The log is down."));
    expect(await call("/echo", options)).toMatchObject({ status: 502, body: "The log is down.\n" });
    expect(JSON.stringify(api.requests)).not.toContain("4471");
  },
);

test("a connection that cannot be recorded is not made", async () => {
  await startProxy({ record: () => Promise.reject(new Error("The log is down.")) });
  const [answer, socket] = await once(request({ socketPath, method: "CONNECT", path: api.host }).end(), "connect");
  socket.destroy();
  expect(answer.statusCode).toBe(502);
});

test("plain http to a private host is served the same way, in a tunnel or not", async () => {
  const plain = await loopbackServer(({ headers }, response) => response.end(headers.authorization));
  const inside = await tunnel({ host: `127.0.0.1:${plain.port}` });
  for (const way of [{ socketPath, path: plain.url }, { createConnection: () => inside }]) {
    const [answer] = await once(request({ ...way, headers: bearer }).end(), "response");
    expect([await text(answer), plain.requests.pop().headers.authorization]).toEqual([
      bearer.authorization,
      `Bearer ${value}`,
    ]);
  }
});

test("plain http to a host with a public address carries no secret", async () => {
  const plain = await loopbackServer((_, response) => response.end());
  // The URL has an address, so this answer is judged and never connected to.
  const lookup = (_host, _options, answer) => answer(null, [{ address: "10.0.0.1" }, { address: "8.8.8.8" }]);
  const to = { url: new URL(plain.url), host: "127.0.0.1", port: plain.port, lookup };
  const front = await loopbackServer((_, response, incoming) => intercept.relay(incoming, response, to, "/"));
  const answer = await fetch(front.url, { headers: bearer });
  expect([answer.status, await answer.text(), plain.requests]).toEqual([403, expect.stringContaining("Use https"), []]);
});

test("a client that does not trust the proxy, speaks no HTTP or leaves early harms no later one", async () => {
  await expect(call("/", { ca: real })).rejects.toThrow(/certificate/);
  for (const bytes of ["", "SSH-2.0-Test\r\n", "\x16\x03\x01\x00\x01?"])
    await once((await tunnel(api)).end(bytes).resume(), "close");
  (await open("/events")).destroy();
  await once(events, "close");
  expect((await call("/", { headers: bearer })).body).toBe("Welcome.");
});

test("one connection cannot hold more than 128 requests open", async () => {
  let waiting = 0;
  record = () => new Promise(() => waiting++);
  const inside = await tunnel(api);
  inside.write(`GET / HTTP/1.1\r\nhost: a\r\nx-key: ${placeholder}\r\n\r\n`.repeat(140));
  await until(() => waiting >= 128);
  expect([(await call("/")).status, waiting]).toEqual([429, 128]);
});

test("each request in a tunnel counts towards the limit for a minute", async () => {
  const plain = await loopbackServer((_, response) => response.end());
  await startProxy({ perMinute: 3 });
  const inside = await tunnel({ host: `127.0.0.1:${plain.port}` });
  const ask = (more = "") => `GET / HTTP/1.1\r\nhost: a\r\n${more}\r\n`;
  inside.write(ask() + ask() + ask("connection: close\r\n"));
  expect(await text(inside)).toMatch(/ 200 .* 200 .* 429 .*3 connections a minute/s);
  expect(plain.requests).toHaveLength(2);
});
