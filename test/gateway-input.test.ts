import { beforeAll, expect, test } from "vitest";
import { gatewayAlone, message, support, type TestGateway } from "./support/gateway.ts";
import { addUser } from "./support/index.ts";

let gateway: TestGateway;
let user: Awaited<ReturnType<typeof addUser>>;
let id: string;
beforeAll(async () => {
  gateway = await gatewayAlone("embedded");
  user = await addUser(gateway);
  ({ id } = await user.client.beta.sessions.create(support));
});

const send = (...events: unknown[]) => ({ events });

test.each([
  ["malformed JSON", '{"events": [', 400, "not valid JSON"],
  ["invalid UTF-8", Buffer.from([0x22, 0xff, 0x22]), 400, "not valid UTF-8"],
  ["half an emoji", send(message("😀".slice(0, 1))), 400, "lone surrogate"],
  ["no body", undefined, 400, "events: This field is required"],
  ["a body that is no object", "null", 400, "Give an object."],
  ["an unknown field", { ...send(message("Hi")), colour: 1 }, 400, '"colour" is not supported'],
  ["an unknown field in an event", send({ ...message("Hi"), actor: "boss" }), 400, 'events[0]: The field "actor"'],
  ["a mistyped field", { event: [] }, 400, '"event" is not supported. Did you mean "events"?'],
  ["a __proto__ key", '{"__proto__": 1}', 400, "__proto__"],
  ["an unknown event type", send({ type: "user.define_outcome" }), 400, '"user.define_outcome" is not supported'],
  ["an agent's event", send({ type: "agent.message" }), 400, '"agent.message" is not supported'],
  ["an event that is null", send(null), 400, "events[0]"],
  [
    "an unknown block type",
    send({ type: "user.message", content: [{ type: "video" }] }),
    400,
    '"video" is not supported',
  ],
  ["a thread", send({ type: "user.interrupt", session_thread_id: "t" }), 400, "session_thread_id"],
  ["an oversized body", send(message("x".repeat(5 * 2 ** 20))), 413, "4 MiB"],
  ["a deeply nested body", "[".repeat(200_000) + "]".repeat(200_000), 400, "nested too deeply"],
  ["a flood of values", { events: Array(200_000).fill(0) }, 400, "more than 100000 values"],
  ["too long a text", send(message("x".repeat(500_001))), 400, "500000 characters"],
  ["too many events", send(...Array(51).fill(message("Hi"))), 400, "50"],
  ["no events", send(), 400, "empty"],
  ["a message with no blocks", send({ type: "user.message", content: [] }), 400, "empty"],
  ["an empty message", send(message("Hi"), message("")), 400, "events[1].content[0].text: The text is empty"],
  ["a message of white space", send(message(" \r\n\t\u3000")), 400, "white space"],
])("%s is refused with its cause, and nothing is stored", async (_, body, status, cause) => {
  const answer = await gateway.request(user.key, `POST /v1/sessions/${id}/events`, body);
  expect([answer.status, answer.body.error.message]).toEqual([status, expect.stringContaining(cause)]);
  expect((await user.client.beta.sessions.events.list(id)).data).toEqual([]);
});

test.each([
  ["GET /v1/dreams", 404, "GET /v1/dreams"],
  ["PUT /v1/sessions", 404, "PUT /v1/sessions"],
  ["GET /v1/sessions?colour=red", 400, 'query parameter "colour"'],
  ["GET /v1/sessions?__proto__=1", 400, "__proto__"],
  ["GET /v1/sessions/ID?limit=1", 400, 'query parameter "limit"'],
  ["GET /v1/sessions?limit=0", 400, "limit"],
  ["GET /v1/sessions?limit=1&limit=2", 400, "more than once"],
  ["GET /v1/sessions?page=%FF", 400, "not a page cursor"],
  ["GET /v1/sessions?statuses[]=asleep", 400, '"asleep"'],
  ["GET /v1/sessions?agent_version=1", 400, "agent_id"],
  ["GET /v1/sessions?agent_id=a&agent_version=99999999999", 400, "agent_version"],
  ["GET /v1/sessions?created_at[gt]=yesterday", 400, "RFC 3339"],
  ["GET /v1/sessions?agent_id=a%00b", 400, "NUL"],
  ["GET /v1/sessions/ID/events?types[]=agent.mesage", 400, '"agent.mesage"'],
  ["GET /v1/sessions/ID/events/stream?event_deltas[]=all", 400, '"all"'],
  ["GET /v1/sessions/a%00b", 404, "NUL"],
  ["GET /v1/sessions/%FF%ED%A0%80%", 404, "no session"],
  ["GET /v1/sessions/a%0A%2F'", 404, "no session"],
])("%s is refused with its cause", async (route, status, cause) => {
  const answer = await gateway.request(user.key, route.replace("ID", id));
  expect([answer.status, answer.body.error.message]).toEqual([status, expect.stringContaining(cause)]);
});

test.each([
  [{}, 400, "agent: This field is required"],
  [{ agent: "a\0b" }, 400, "Give an id"],
  [{ agent: { type: "agent", id: "support", version: 2 } }, 404, "no version 2"],
  [{ agent: "support", environment_id: "gpu" }, 404, '"gpu"'],
  [{ agent: "support", metadata: { ["k".repeat(65)]: "v" } }, 400, "64 characters"],
  [{ agent: "support", metadata: { ...Array(17).fill("v") } }, 400, "16 keys"],
])("the new session %j is refused with its cause", async (body, status, cause) => {
  const answer = await gateway.request(user.key, "POST /v1/sessions", body);
  expect([answer.status, answer.body.error.message]).toEqual([status, expect.stringContaining(cause)]);
});

test.each([
  ["/v1/tenants", { id: "../up" }, 400, "id: Start with"],
  ["/v1/tenants", { id: "TEST" }, 409, "letter case"],
  [
    "/v1/tenants",
    { id: "a", limits: { usd_per_month: -1 } },
    400,
    "limits.usd_per_month: Give a number of at least 0.",
  ],
  ["/v1/tenants/test", { limits: { usd_per_month: 2e6 } }, 400, "Give a number of at most 1000000."],
  ["/v1/tenants/test", { limits: { concurrent_turns: 1.5 } }, 400, "Give a whole number."],
  ["/v1/tenants/test", { name: "" }, 400, "name: This cannot be empty."],
  ["/v1/tenants/test", { vars: [] }, 400, "vars: Give an object of names and their values."],
  ["/v1/tenants/test", '{"vars": {"id": 12345678901234567890}}', 400, '"12345678901234567890" is too large'],
  ["/v1/tenants", '{"id": "a", "limits": {"usd_per_month": 0.10000000000000000001}}', 400, "too precise"],
  ["/v1/tenants/test/keys", { user: "a", roles: Array(65).fill("r") }, 400, "roles: Give at most 64 items."],
  ["/v1/tenants/test/keys", { user: "a", label: "x".repeat(101) }, 400, "100 characters"],
  ["/v1/tenants/test", { id: "other" }, 400, "cannot be changed"],
  ["/v1/tenants/test/keys", { user: "a\0b" }, 400, "control character"],
  ["/v1/tenants/nobody/keys", { user: "a" }, 404, "no tenant"],
])("POST %s with %j is refused with its cause", async (path, body, status, cause) => {
  const answer = await gateway.request(gateway.operatorKey, `POST ${path}`, body);
  expect([answer.status, answer.body.error.message]).toEqual([status, expect.stringContaining(cause)]);
});

test.each([
  [{ "idempotency-key": "k".repeat(256) }, 400, "Idempotency-Key"],
  [{ "tenantry-user": "bob" }, 403, "tenantry-user"],
  [{ authorization: "Bearer other" }, 401, "different keys"],
  [{ "x-api-key": "clé\u00ff" }, 401, "unknown"],
])("the header %j is refused with its cause", async (headers, status, cause) => {
  const answer = await gateway.request(user.key, "POST /v1/sessions", support, headers);
  expect([answer.status, answer.body.error.message]).toEqual([status, expect.stringContaining(cause)]);
});

test("of two changes to one version of a tenant, one is refused, and a change that names no version goes through", async () => {
  const { version } = await gateway.operator.post("/v1/tenants", { body: { id: "shared" } });
  const change = (body) => gateway.request(gateway.operatorKey, "POST /v1/tenants/shared", body);
  const both = await Promise.all(["one", "two"].map((name) => change({ name, version })));
  const [won, lost] = both.toSorted((a, b) => a.status - b.status);
  expect([won.status, lost.status, lost.body.error.message]).toEqual([
    200,
    409,
    expect.stringContaining("Somebody else"),
  ]);
  expect((await change({ vars: { id: "12345678901234567890", share: 0.1 } })).body).toMatchObject({
    name: won.body.name,
    vars: { id: "12345678901234567890", share: "0.1" },
    version: version + 2,
  });
});

test("a body with a byte-order mark and no content type is read like a clean one", async () => {
  const answer = await gateway.request(
    user.key,
    "POST /v1/sessions?beta=true",
    Buffer.from('\ufeff{\r\n"agent": "support"}'),
  );
  expect(answer.body).toMatchObject({ agent: { id: "support" }, environment_id: "default" });
});
