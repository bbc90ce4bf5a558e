import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { defer, loopbackServer, until } from "../../test/support/index.ts";
import { sdkServer } from "../../test/support/mcp-server.ts";
import { McpConnection } from "./mcp-connection.ts";
import { isSkipped } from "./mcp-listing.ts";

const inputSchema = { type: "object" };
const find = { name: "find", inputSchema };
const call = { signal: new AbortController().signal };

function connectionTo({ url }, { policy = () => "allow", send = fetch } = {}) {
  const address = { url, headers: { "x-key": "secret" } };
  const connection = new McpConnection({ name: "crm", address, trusted: false, timeoutMs: 30_000, policy }, send);
  defer(() => connection.close());
  return connection;
}

test("a server that speaks only HTTP+SSE works, and gets a new session when its stream ends", async () => {
  const remote = await sdkServer([find], { endpoint: "/messages" });
  const streams = [];
  const send = (url, init) => {
    if (!init.method) streams.push(init.signal);
    return fetch(url, init);
  };
  const connection = connectionTo(remote, { send });
  const [tool] = connection.toolsOf(await connection.list());
  expect((await tool.run({ n: 1 }, call)).content).toEqual([{ type: "text", text: 'find {"n":1}' }]);

  await [...remote.sessions.values()][0].close();
  await until(() => streams[0].aborted);
  expect(await tool.run({}, call)).toMatchObject({ isError: false });
  expect(remote.sessions.size).toBe(2);
  expect(new Set(remote.requests.map(({ headers }) => headers["x-key"]))).toEqual(new Set(["secret"]));
});

test("an HTTP+SSE endpoint of another origin is sent nothing", async () => {
  const other = await loopbackServer((_, response) => response.writeHead(202).end());
  const remote = await loopbackServer(({ method }, response) =>
    method === "GET"
      ? response
          .writeHead(200, { "content-type": "text/event-stream" })
          .write(`event: endpoint\ndata: ${other.url}\n\n`)
      : response.writeHead(405).end(),
  );
  await expect(connectionTo(remote).list()).rejects.toThrow("origin does not match");
  expect(other.requests).toEqual([]);
});

test("closing ends the session at the server, and does not wait for ever to do so", async () => {
  const remote = await sdkServer([find]);
  const connection = connectionTo(remote);
  await connection.list();
  expect(remote.sessions.size).toBe(1);
  await connection.close();
  expect(remote.sessions.size).toBe(0);

  await connection.list();
  remote.state.intercept = ({ method }) => method === "DELETE";
  await connection.close();
  expect(remote.requests.at(-1).method).toBe("DELETE");
});

test("a listing keeps each tool that can work, and names each that cannot", async () => {
  const remote = await sdkServer([
    { name: "loose", inputSchema, outputSchema: { description: "Anything." } },
    { name: "nulls", description: null, annotations: null, inputSchema: { properties: [], required: null } },
    { name: "bare" },
    { name: "any", inputSchema: { type: "object", properties: { a: true } } },
    { name: "查询 订单", inputSchema },
    { name: "bare", description: "Again." },
    null,
    { name: "a\nb", inputSchema },
    { name: "list", inputSchema: { type: "array" } },
    { name: "typo", inputSchema: { type: "object", properties: { a: { type: "int" } } } },
    { name: "wordy", description: "x".repeat(100_001), inputSchema },
    { name: "unwanted", inputSchema: 7 },
  ]);
  const connection = connectionTo(remote, { policy: (name) => (name === "unwanted" ? undefined : "allow") });
  const listing = await connection.list();
  expect(connection.toolsOf(listing).map(({ name }) => name)).toEqual(["loose", "nulls", "bare", "any", "查询 订单"]);
  expect(listing.filter(isSkipped).map(({ label, reason }) => `${label}: ${reason}`)).toEqual(
    [
      '"bare": a later tool',
      "number 7: it has no name",
      '"a\\nb": a name must',
      '"list": its input schema does not describe an object',
      '"typo": its schema cannot be read as JSON Schema (properties/a/type',
      '"wordy": its description is over',
    ].map((start) => expect.stringContaining(start)),
  );
});

test("a stored listing gives the fingerprints that stored approvals hold, under the policy of today", async () => {
  const properties = { $p: { items: [{}] } };
  const remote = await sdkServer([{ name: "old", inputSchema: { title: "T", properties, type: "object" } }, find]);
  const stored = JSON.parse(JSON.stringify(await connectionTo(remote).list()));
  const approval = { by: "manager", editable: [] };
  const identity = JSON.stringify(["", { type: "object", properties, title: "T" }, remote.url]);
  expect(
    connectionTo(remote, { policy: (name) => (name === "old" ? approval : undefined) }).toolsOf(stored),
  ).toMatchObject([{ name: "old", approval, fingerprint: createHash("sha256").update(identity).digest("hex") }]);
});
