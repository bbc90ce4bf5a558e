import { beforeAll, beforeEach, expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../src/index.ts";
import { conversation, faultsIn, inProcess, message, metric, openSession, until } from "./support/index.ts";

let refunds = 0;
const refund = defineTool({ description: "Refunds.", input: z.object({}), run: () => ++refunds });

let server;
let user;
beforeAll(async () => {
  const config = { agents: { agent: { model: "claude-sonnet-5-6", tools: { refund } } } };
  server = await inProcess(config, { TENANTRY_MODEL_KEY: "the-real-key" });
  user = await server.as();
});
beforeEach(() => {
  server.model.requests.length = 0;
});

const ofType = (turn, type) => turn.events.filter((event) => event.type === type);

test("a 400 is a session error and no message, and the session stays usable", async () => {
  server.model.script(({ prompt }) =>
    prompt === "One" ? { error: { status: 400, message: "that is not allowed" } } : "Better.",
  );
  const session = await user.session("agent");
  const failed = await session.send("One");
  expect(failed).toMatchObject({
    text: "",
    stopReason: "retries_exhausted",
    error: expect.stringContaining("that is not allowed"),
  });
  expect(new Set(ofType(failed, "span.model_request_end").map((event) => event.is_error))).toEqual(new Set([true]));

  expect(await session.send("Two")).toMatchObject({ text: "Better.", stopReason: "end_turn" });
  expect(conversation(server.model.requests.at(-1))).toEqual(["user: One", "user: Two"]);
});

test("a 401 fails at once, naming the variable and not the key", async () => {
  server.model.script(() => ({ error: { status: 401, message: "bad key the-real-key" } }));
  const before = server.model.requests.length;
  const turn = await (await user.session("agent")).send("Hi");
  expect(turn.error).toContain("TENANTRY_MODEL_KEY");
  expect(JSON.stringify(turn.events)).not.toContain("the-real-key");
  expect(server.model.requests.length).toBe(before + 1);
});

test("an overloaded provider is tried again, and the client is told so", async () => {
  server.model.script([{ error: { status: 529 } }, "Through."]);
  const turn = await (await user.session("agent")).send("Hi");
  expect(turn).toMatchObject({ text: "Through.", stopReason: "end_turn" });
  expect(ofType(turn, "session.error")).toMatchObject([
    { error: { type: "model_overloaded_error", retry_status: { type: "retrying" } } },
  ]);
});

test("a cut stream shows only the answer that came whole", async () => {
  server.model.script([{ text: "Half an ans", cut: true }, "A whole answer."]);
  const turn = await (await user.session("agent")).send("Hi");
  expect(turn).toMatchObject({ text: "A whole answer.", stopReason: "end_turn" });
  expect(ofType(turn, "span.model_request_end").map((event) => event.is_error)).toEqual([true, false]);
});

test("a call in a response that was cut off does not run, so asking for it again runs it once", async () => {
  const calls = [{ tool: "refund", input: {} }];
  server.model.script([{ calls, cut: true }, { calls }, "Refunded."]);
  const turn = await (await user.session("agent")).send("Refund");
  expect(turn).toMatchObject({ text: "Refunded.", stopReason: "end_turn" });
  expect(refunds).toBe(1);
});

test("a refusal by the model is its own stop reason", async () => {
  server.model.script(() => ({ text: "No.", stopReason: "refusal" }));
  expect((await (await user.session("agent")).send("Hi")).stopReason).toBe("refusal");
});

test.each([
  ["at once", [], true],
  ["after a call", [{ calls: [{ tool: "refund", input: {} }] }], false],
])(
  "a refusal %s has its details on the idle event, and the next turn works on the same model",
  async (_, before, takenBack) => {
    const stopDetails = { type: "refusal", category: "cyber", explanation: "It could enable harm." };
    const replies = ["Hello.", ...before];
    server.model.script(({ prompt }) => {
      if (prompt === "Then this") return "Gladly.";
      return replies.shift() ?? { text: "I", stopReason: "refusal", stopDetails };
    });
    const session = await user.session("agent");
    await session.send("Hi");
    expect((await session.send("Break in")).events.at(-1)).toMatchObject({
      stop_reason: { type: "refusal" },
      stop_details: stopDetails,
    });
    expect(await session.send("Then this")).toMatchObject({ text: "Gladly.", stopReason: "end_turn" });
    const { requests } = server.model;
    expect(new Set(requests.map(({ model }) => model))).toEqual(new Set(["claude-sonnet-5-6"]));
    // The CLI takes back a refused turn in which nothing ran, so the next adds to the turn before it.
    expect(conversation(requests.at(-1)).includes("user: Break in")).toBe(!takenBack);
    expect(faultsIn(takenBack ? [requests[0], requests.at(-1)] : requests)).toEqual([]);
  },
);

test("a stream that breaks after a finished block gives the whole answer, once", async () => {
  const text = "First half. Second half.";
  server.model.script([{ text: "First half.", calls: [{ tool: "refund", input: {} }], cut: true }, text, "Welcome."]);
  const session = await user.session("agent");
  expect(await session.send("Hi")).toMatchObject({ text, calls: [] });
  await session.send("Thanks");
  expect(conversation(server.model.requests[2])).toEqual(["user: Hi", `assistant: ${text}`, "user: Thanks"]);
  expect(faultsIn(server.model.requests)).toEqual([]);
});

test("an overloaded_error inside a text block is a retry of that type, and no crash", async () => {
  server.model.script([{ text: "Half", streamError: { type: "overloaded_error" } }, "Whole."]);
  const turn = await (await user.session("agent")).send("Hi");
  expect(turn).toMatchObject({ text: "Whole.", stopReason: "end_turn" });
  expect(ofType(turn, "session.error")).toMatchObject([
    { error: { type: "model_overloaded_error", retry_status: { type: "retrying" } } },
  ]);
  expect(ofType(turn, "session.status_rescheduled")).toEqual([]);
});

test.each([
  [403, "permission_error", "This key may not use the model.", "model_request_failed_error"],
  [402, "billing_error", "The card was declined.", "billing_error"],
  [403, "billing_error", "The account is suspended.", "billing_error"],
  [400, "invalid_request_error", "Your credit balance is too low to access the API.", "billing_error"],
])("a %i %s ends the turn at once, with the provider's reason and no secret", async (status, type, reason, ours) => {
  server.model.script(() => ({
    error: { status, type, message: `${reason} Key: the-real-key, sk-ant-api03-abc…xyz` },
  }));
  const turn = await (await user.session("agent")).send("Hi");
  expect(ofType(turn, "session.error")).toMatchObject([{ error: { type: ours } }]);
  expect(turn.error).toContain(`(${type}): ${reason}`);
  expect(JSON.stringify(turn.events)).not.toMatch(/the-real-key|sk-ant|xyz/);
  expect(server.model.requests).toHaveLength(1);
});

test("a progress note reaches the stream, ahead of the call that it introduces", async () => {
  server.model.script([{ thinking: "Refunding it now.", calls: [{ tool: "refund", input: {} }] }, "Done."]);
  const { events } = await (await user.session("agent")).send("Hi");
  expect(events.filter(({ type }) => /thinking|tool_use/.test(type))).toMatchObject([
    { type: "agent.thinking", content: [{ type: "text", text: "Refunding it now." }] },
    { type: "agent.mcp_tool_use" },
  ]);
});

test("the provider's own tools are metered: in the session, the usage report and the metrics", async () => {
  const server_tool_use = { web_search_requests: 3, web_fetch_requests: 2 };
  server.model.script([{ text: "Found.", usage: { input_tokens: 0, output_tokens: 0, server_tool_use } }]);
  const admin = await server.as({ tenant: "searching", roles: ["admin"] });
  const session = await admin.session("agent");
  await session.send("Hi");
  expect((await admin.client.beta.sessions.retrieve(session.id)).usage).toMatchObject({ server_tool_use });
  expect((await admin.client.get("/v1/usage")).data).toMatchObject([{ ...server_tool_use, cost_usd: 0.03 }]);
  expect(await metric(server, 'server_tool_uses_total{tool="web_search"}')).toBe(3);
});

test("thinking that no script asked for shows in no preview and no event", async () => {
  server.model.script(["One."]);
  const session = await openSession(user.client, "agent");
  const seen = await session.watch({ event_deltas: ["agent.thinking", "agent.message"] });
  await session.post(message("Hi"));
  await until(() => seen.at(-1)?.type === "session.status_idle");
  expect(server.model.requests[0].reply[0].type).toBe("thinking");
  expect(JSON.stringify(seen)).not.toContain("agent.thinking");
});
