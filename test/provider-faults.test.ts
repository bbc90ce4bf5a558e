import { beforeAll, expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../src/index.ts";
import { conversation, inProcess } from "./support/index.ts";

let refunds = 0;
const refund = defineTool({ description: "Refunds.", input: z.object({}), run: () => ++refunds });

let server;
let user;
beforeAll(async () => {
  const config = { agents: { agent: { model: "claude-sonnet-5-6", tools: { refund } } } };
  server = await inProcess(config, { TENANTRY_MODEL_KEY: "the-real-key" });
  user = await server.as();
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
