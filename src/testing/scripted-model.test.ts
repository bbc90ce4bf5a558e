import { afterAll, beforeAll, expect, test } from "vitest";
import { connect } from "./client.ts";
import { type ScriptedModel, scriptedModel } from "./scripted-model.ts";

let model: ScriptedModel;
let api: ReturnType<typeof connect>["messages"];
beforeAll(async () => {
  model = await scriptedModel([]);
  api = connect(model.url, "key").messages;
});
afterAll(() => model.close());

const user = (...content) => ({ role: "user", content });
const text = (text) => ({ type: "text", text });
const call = (id) => ({
  role: "assistant",
  content: [{ type: "tool_use", id, name: "mcp__app__pay", input: { n: 1 } }],
});
const result = (id) => ({ type: "tool_result", tool_use_id: id, content: [text("paid")] });
const request = (messages = [user(text("hi"))]) => ({
  model: "m",
  max_tokens: 9,
  messages,
  tools: ["mcp__crm__pay", "mcp__app__pay", "mcp__crm__find", "Bash"].map((name) => ({ name, input_schema: {} })),
});

test("a streamed reply and a whole one hold the same message", async () => {
  const reply = { thinking: "hm", text: ["你", "好 🙂"], calls: [{ tool: "pay", input: { n: 1 }, id: "toolu_1" }] };
  model.script([reply, reply]);
  const deltas = [];
  const streamed = await api
    .stream(request())
    .on("text", (delta) => deltas.push(delta))
    .finalMessage();
  const whole = await api.create(request());

  expect(deltas).toEqual(reply.text);
  expect(whole.content).toMatchObject([{ thinking: "hm" }, { text: "你好 🙂" }, { id: "toolu_1", input: { n: 1 } }]);
  expect(streamed).toMatchObject({ content: whole.content, stop_reason: "tool_use", usage: whole.usage });
  expect(model.requests.at(-1).usage).toEqual(whole.usage);
});

test("short tool names become the names on offer, and unknown ones pass unchanged", async () => {
  model.script([{ calls: ["pay", "find", "bash", "ask_user", "constructor"].map((tool) => ({ tool, input: {} })) }]);
  const { content } = await api.create(request());
  expect(content.map(({ name }) => name)).toEqual([
    "mcp__app__pay",
    "mcp__crm__find",
    "Bash",
    "AskUserQuestion",
    "constructor",
  ]);
});

test("a script sees the latest prompt and the results since, past any reminder", async () => {
  model.script(["ok"]);
  const reminder = text("<system-reminder>note</system-reminder>");
  await api.create(
    request([user(text("one")), call("a"), user(result("a"), text("two")), call("b"), user(result("b"), reminder)]),
  );
  expect(model.requests.at(-1)).toMatchObject({
    kind: "main",
    prompt: "two",
    results: [{ id: "b", tool: "pay", input: { n: 1 }, text: "paid", isError: false }],
  });
});

test.each([
  ["a call with no result", [call("a"), user(text("so?"))], /without tool_result/],
  [
    "a result that comes a turn late",
    [call("a"), user(text("so?")), call("b"), user(result("a"), result("b"))],
    /without tool_result/,
  ],
  ["a result with no call", [user(result("a"))], /no tool_use/],
  ["a repeated call id", [call("a"), user(result("a")), call("a"), user(result("a"))], /unique/],
])("%s is refused with a 400", async (_, messages, cause) => {
  model.script(["ok"]);
  await expect(api.create(request([user(text("hi")), ...messages]))).rejects.toMatchObject({
    status: 400,
    message: expect.stringMatching(cause),
  });
});

test("a script that runs out or throws answers 400 with the cause", async () => {
  model.script([]);
  await expect(api.create(request())).rejects.toThrow(/400.*The script ran out/);
  model.script(() => Promise.reject(new Error("no such case")));
  await expect(api.create(request())).rejects.toThrow(/400.*no such case/);
});

test("a scripted error keeps its status and headers", async () => {
  model.script([{ error: { status: 429, headers: { "retry-after": "7" } } }]);
  const error = await api.create(request()).catch((error) => error);
  expect([error.status, error.error.error.type, error.headers.get("retry-after")]).toEqual([
    429,
    "rate_limit_error",
    "7",
  ]);
});

test("a cut stream never reaches message_stop", async () => {
  model.script([{ text: "half", cut: true, chunkDelayMs: 1 }]);
  const types = [];
  const read = async () => {
    for await (const event of await api.create({ ...request(), stream: true })) types.push(event.type);
  };
  await expect(read()).rejects.toThrow();
  expect(types).not.toContain("message_stop");
});

test("counting tokens plays no reply and agrees with the reported usage", async () => {
  model.script(["ok"]);
  const { input_tokens } = await api.countTokens(request());
  expect((await api.create(request())).usage.input_tokens).toBe(input_tokens);
});
