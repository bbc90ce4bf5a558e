import { once } from "node:events";
import { expect, test } from "vitest";
import { defer } from "../../test/support/cleanup.ts";
import { sdkServer } from "../../test/support/mcp-server.ts";
import { until } from "../../test/support/until.ts";
import { McpConnection } from "./mcp-connection.ts";
import { runTool } from "./run-tool.ts";

const inputSchema = { type: "object" };
const tools = [
  { name: "pay", inputSchema },
  { name: "find", inputSchema, annotations: { readOnlyHint: true } },
];
const transports = [
  ["Streamable HTTP", ""],
  ["HTTP+SSE", "/messages"],
];
const notRun = { content: [{ type: "text", text: expect.stringContaining("did not run") }], isError: true };

async function open({ endpoint = "", timeoutMs = 60_000, policy = "allow" as unknown } = {}) {
  const remote = await sdkServer(tools, { endpoint });
  const ran = [];
  remote.state.onCall = ({ name }) => ran.push(name);
  const failures = [];
  const send = (url, init) =>
    fetch(url, init).catch((error) => {
      failures.push(error.cause?.code);
      throw error;
    });
  const address = { url: remote.url, headers: {} };
  const connection = new McpConnection({ name: "crm", address, trusted: false, timeoutMs, policy: () => policy }, send);
  defer(() => connection.close());
  const [pay, find] = connection.toolsOf(await connection.list());
  /** Answers the next `count` POSTs with `status`. */
  const refuse = (status, count = Number.POSITIVE_INFINITY) => {
    let left = count;
    remote.state.intercept = ({ method }, response) =>
      method === "POST" && left-- > 0 && response.writeHead(status).end();
  };
  return { remote, connection, pay, find, ran, refuse, failures };
}

const run = (tool, input = {}, signal = new AbortController().signal) => runTool(tool, input, { signal });

test.each(
  transports.flatMap(([name, endpoint]) =>
    ["times out", "is aborted", "gets a 500"].map((how) => [how, name, endpoint]),
  ),
)("when one of two parallel calls %s, over %s, the other goes on", async (how, _, endpoint) => {
  const { remote, pay } = await open({ endpoint });
  const held = new Map();
  remote.state.onCall = ({ arguments: { who } }) => new Promise((resolve) => held.set(who, resolve));
  remote.state.intercept = ({ body }, response) =>
    how === "gets a 500" && body.includes("unlucky") && response.writeHead(500).end();
  const other = run(pay, { who: "other" });
  await until(() => held.has("other"));

  const stop = new AbortController();
  const unlucky = run({ ...pay, timeoutMs: how === "times out" ? 300 : 60_000 }, { who: "unlucky" }, stop.signal);
  if (how === "is aborted") await until(() => held.has("unlucky")).then(() => stop.abort());
  expect(await unlucky).toMatchObject({ isError: true, cutOff: true });

  // By the time that a later call has come through, a client that was being closed is closed.
  const later = run(pay, { who: "later" });
  (await until(() => held.get("later")))("Paid.");
  expect(await later).toMatchObject({ isError: false });
  held.get("other")("Paid too.");
  expect(await other).toEqual({ content: [{ type: "text", text: "Paid too." }], isError: false });
  if (!endpoint) await until(() => remote.sessions.size === 1);
});

test.each([503, 429])("a call waits out a %i to initialize, and runs once", async (status) => {
  const { connection, pay, ran, refuse } = await open();
  await connection.close();
  refuse(status, 2);
  expect(await run(pay)).toMatchObject({ isError: false });
  expect(ran).toEqual(["pay"]);
});

test("a call waits for a server that refuses connections, and runs once", async () => {
  const { remote, pay, ran, failures } = await open({ policy: { editable: [] } });
  remote.close();
  const result = run(pay);
  await until(() => failures.includes("ECONNREFUSED"));
  await once(remote.server.listen(remote.port, "127.0.0.1"), "listening");
  expect(await result).toMatchObject({ isError: false });
  expect(ran).toEqual(["pay"]);
});

test.each(transports)("over %s, a call that may have run is repeated only if it only reads", async (_, endpoint) => {
  const { pay, find, ran, refuse } = await open({ endpoint });
  refuse(429, 1);
  expect(await run(pay)).toMatchObject({ isError: false });
  refuse(503, 1);
  expect(await run(find)).toMatchObject({ isError: false });
  refuse(503, 1);
  expect(await run(pay)).toMatchObject({ cutOff: true });
  expect(ran).toEqual(["pay", "find"]);
});

test("an outage that began on an open connection does not use up an approval", async () => {
  const { pay, ran, refuse } = await open({ policy: { editable: [] } });
  refuse(503, 2);
  expect(await run(pay)).toMatchObject({ isError: false });
  expect(ran).toEqual(["pay"]);
});

test("a server that refuses pings still gets an approved call", async () => {
  const { remote, pay } = await open({ policy: { editable: [] } });
  remote.state.intercept = ({ body }, response) => body.includes('"ping"') && response.writeHead(400).end();
  expect(await run(pay)).toMatchObject({ isError: false });
});

test.each([
  ["gives 503", (response) => response.writeHead(503).end()],
  ["is silent", () => true],
])("when time runs out on a server that %s, the call is known not to have run", async (_, answer) => {
  const { remote, connection, pay } = await open({ timeoutMs: 600 });
  await connection.close();
  remote.state.intercept = (_, response) => answer(response);
  expect(await run(pay)).toEqual(notRun);
  remote.close();
});

test.each(["an interrupt", "closing the connection"])("%s ends the retries, and the call never runs", async (how) => {
  const { remote, connection, pay, ran, refuse } = await open();
  await connection.close();
  refuse(503, 1);
  const [stop, before] = [new AbortController(), remote.requests.length];
  remote.server.once("request", (_, response) =>
    response.once("finish", () => (how === "an interrupt" ? stop.abort() : connection.close())),
  );
  expect(await run(pay, {}, stop.signal)).toEqual(notRun);
  expect([ran, remote.requests.length - before]).toEqual([[], 1]);
});

test("a fault that waiting cannot cure is not retried", async () => {
  const { connection, pay, refuse } = await open();
  await connection.close();
  refuse(403, 1);
  expect(await run(pay)).toEqual(notRun);
});
