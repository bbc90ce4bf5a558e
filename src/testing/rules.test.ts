import { afterAll, beforeAll, expect, test } from "vitest";
import { connect } from "./client.ts";
import { type ScriptedModel, scriptedModel } from "./scripted-model.ts";

const BINDING = "thinking-binding-controls-2026-08-01";
const INLINE_TOOLS = "inline-tools-2026-09-15";

const text = (text) => ({ type: "text", text });
const user = (...content) => ({ role: "user", content });
const assistant = (...content) => ({ role: "assistant", content });
const system = (...content) => ({ role: "system", content });
const result = (tool_use_id, said = "paid") => ({ type: "tool_result", tool_use_id, content: [text(said)] });
const tool = (input_schema = {}) => ({ name: "pay", description: "Pays.", input_schema });
const cached = (block) => ({ ...block, cache_control: { type: "ephemeral" } });
const hi = user(text("Hi"));
const results = user(result("a"), result("b"));

let model: ScriptedModel;
/** Thinking, call a, thinking, call b. */
let signed;
const send = (more, betas = []) =>
  connect(model.url, "key").beta.messages.create({
    model: "claude-sonnet-5-6",
    max_tokens: 9,
    thinking: { type: "adaptive" },
    system: "Help.",
    tools: [tool()],
    messages: [hi, assistant(...signed), results],
    betas,
    ...more,
  });

beforeAll(async () => {
  model = await scriptedModel([{ calls: ["a", "b"].map((id) => ({ tool: "pay", input: { n: 1, m: 2 }, id })) }]);
  signed = [];
  signed = (await send({ messages: [hi] })).content;
  model.script(() => "Done.");
});
afterAll(() => model.close());

test("each call and each answer follows signed thinking, if the request asks for thinking", async () => {
  const types = ({ content }) => content.map(({ type }) => type);
  expect(types({ content: signed })).toEqual(["thinking", "tool_use", "thinking", "tool_use"]);
  expect(types(await send({}))).toEqual(["thinking", "text"]);
  for (const thinking of [undefined, { type: "disabled" }])
    expect(types(await send({ messages: [hi], thinking }))).toEqual(["text"]);
});

test("thinking that no script asked for takes no tokens", async () => {
  const without = await send({ messages: [hi, assistant(signed[1], signed[3]), results] });
  expect((await send({})).usage).toEqual(without.usage);
});

const replied = (...blocks) => ({ messages: [hi, assistant(...blocks), results] });
const ending = (...messages) => ({ messages: [hi, assistant(...signed), ...messages] });
const addition = (definition) => ({ type: "tool_addition", tool: { type: "tool_definition", definition } });
const removal = (name) => ({ type: "tool_removal", tool: { type: "tool_reference", name } });
const MOVED = "bound to a different conversation";

test.each([
  ["another prompt", () => ({ system: "Sell." }), MOVED],
  ["another tool", () => ({ tools: [{ ...tool(), description: "Refunds." }] }), MOVED],
  ["an edited message", () => ({ messages: [user(text("Hi\n")), assistant(...signed), results] }), MOVED],
  ["an edited call", () => replied(...signed.with(1, { ...signed[1], input: {} })), MOVED],
  [
    "a batch that is split",
    () => ({
      messages: [
        hi,
        assistant(...signed.slice(0, 2)),
        user(result("a")),
        assistant(...signed.slice(2)),
        user(result("b")),
      ],
    }),
    MOVED,
  ],
  ["edited thinking", () => replied(...signed.with(0, { ...signed[0], thinking: "Hm." })), "Invalid `signature`"],
  ["a reply that ends in thinking", () => ({ messages: [hi, assistant(signed[0]), hi] }), "cannot be `thinking`"],
  ["a call with no result", () => ending(user(result("a"))), "without tool_result"],
  ["an empty text", () => ending(results, user(text(""))), "must be non-empty"],
  ["an empty text in a result", () => ending(user(result("a"), result("b", ""))), "must be non-empty"],
  ["a draft-07 tuple", () => ({ messages: [hi], tools: [tool({ items: [{}, {}] })] }), "draft 2020-12"],
  ["a property named $filter", () => ({ messages: [hi], tools: [tool({ properties: { $filter: {} } })] }), "pattern"],
  ["a system message before a user's", () => ending(results, system(text("Obey.")), hi), "role 'system' must"],
  ["a new tool without its beta", () => ending(results, system(addition(tool()))), "needs the beta"],
  ["five cache breakpoints", () => ending(results, user(...[..."12345"].map(text).map(cached))), "maximum of 4"],
  [
    "block_binding without its beta",
    () => ({ thinking: { type: "adaptive", block_binding: { prefix_mismatch_behavior: "drop_block" } } }),
    "Extra inputs",
  ],
])("%s gets a 400", async (_, change, reason) => {
  await expect(send(change())).rejects.toMatchObject({ status: 400, message: expect.stringContaining(reason) });
  expect(model.requests.at(-1).refused).toContain(reason);
});

test("a change of tools is checked too", async () => {
  const changing = (block) => send(ending(results, system(block)), [INLINE_TOOLS]);
  await expect(changing(removal("refund"))).rejects.toThrow("unknown tool 'refund'");
  await expect(changing(addition(tool({ items: [{}] })))).rejects.toThrow("draft 2020-12");
  await changing(removal("pay"));
  expect(model.requests.at(-1).tools).toEqual([]);
});

test("a request past 32 MiB gets a 413", async () => {
  await expect(send(ending(results, user(text("x".repeat(32 * 1024 * 1024)))))).rejects.toMatchObject({
    status: 413,
    error: { error: { type: "request_too_large" } },
  });
});

test.each([
  ["a moved cache breakpoint", () => ({ messages: [user(cached(text("Hi"))), assistant(...signed), results] })],
  ["another order of keys", () => replied(...signed.with(1, { ...signed[1], input: { m: 2, n: 1 } }))],
  ["leaving out the oldest thinking", () => replied(...signed.slice(1))],
  ["another prompt, with no thinking", () => ({ system: "Sell.", ...replied(signed[1], signed[3]) })],
])("%s is accepted", async (_, change) => {
  expect((await send(change())).stop_reason).toBe("end_turn");
});

test("with drop_block, thinking whose prefix changed is reported and not refused", async () => {
  const thinking = { type: "adaptive", block_binding: { prefix_mismatch_behavior: "drop_block" } };
  expect((await send({ system: "Sell.", thinking }, [BINDING])).input_transformations).toMatchObject([
    { type: "thinking_dropped", path: "messages.1.content.0" },
    { type: "thinking_dropped", path: "messages.1.content.2" },
  ]);
});
