import { once } from "node:events";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { runTool } from "./run-tool.ts";
import { MAX_RESULT_CHARS, textResult } from "./tool.ts";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const make = (run, change = {}) => ({
  name: "refund",
  effect: "once",
  timeoutMs: 60_000,
  parse: async (value) => ({ ok: true, value }),
  run,
  ...change,
});
const caller = (signal = new AbortController().signal) => ({
  id: "call_1",
  tenant: { id: "acme", vars: { limit: "5" } },
  user: { id: "ann", roles: ["agent"] },
  session: { id: "sesn_1", metadata: {} },
  signal,
});
const failure = (text) => ({ content: [{ type: "text", text: expect.stringMatching(text) }], isError: true });
const returning = async (text) =>
  (
    await runTool(
      make(async () => textResult(text)),
      {},
      caller(),
    )
  ).content[0].text;

test("a tool gets its input and its caller, and cannot change the originals", async () => {
  const [input, call] = [{ amount: 1 }, caller()];
  const tool = make(async (value, { id, tenant, user, session }) => {
    user.roles.push("admin");
    return textResult([value.amount++, id, tenant.vars.limit, user.id, session.id].join());
  });
  expect(await runTool(tool, input, call)).toEqual(textResult("1,call_1,5,ann,sesn_1"));
  expect([input.amount, call.user.roles, vi.getTimerCount()]).toEqual([1, ["agent"], 0]);
});

test("bad input never reaches the tool", async () => {
  const tool = make(vi.fn(), { parse: async () => ({ ok: false, problem: "amount: too big" }) });
  expect(await runTool(tool, {}, caller())).toEqual(failure("did not run.*amount: too big"));
  expect(tool.run).not.toHaveBeenCalled();
});

const revoked = Proxy.revocable({}, {});
revoked.revoke();

test.each([
  ["an Error", () => new Error("Card declined"), "failed: Card declined$"],
  ["a string", () => "no", "failed: no$"],
  ["undefined", () => undefined, "failed: undefined$"],
  ["an object", () => ({ code: 402 }), "code: 402"],
  ["a value that cannot be read", () => revoked.proxy, "cannot be shown"],
])("throwing %s, at once or later, gives an error result", async (_, value, text) => {
  const run = () => {
    throw value();
  };
  for (const tool of [make(run), make(async () => run()), make(vi.fn(), { parse: run })]) {
    expect(await runTool(tool, {}, caller())).toEqual(failure(text));
  }
});

test.each([
  ["once", "within 60 s. It may still have had its effect"],
  ["idempotent", "within 60 s. It may still have had its effect"],
  ["none", "within 60 s.$"],
])("a tool with effect %s is aborted when its time is up", async (effect, text) => {
  let seen: AbortSignal | undefined;
  const run = (_, { signal }) => {
    seen = signal;
    return new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  };
  const result = runTool(make(run, { effect }), {}, caller());
  await vi.advanceTimersByTimeAsync(59_999);
  expect(seen.aborted).toBe(false);
  await vi.advanceTimersByTimeAsync(1);
  expect(await result).toEqual({ ...failure(text), cutOff: true });
  expect(seen.reason.name).toBe("TimeoutError");
});

test.each([
  ["finishes", () => textResult("refunded"), textResult("refunded")],
  ["gives up", () => Promise.reject(new Error("aborted")), failure("interrupted. It may still have had its effect")],
  ["hangs", () => new Promise(() => {}), failure("did not finish")],
])("an interrupted tool that %s is reported as it really ended", async (_, end, expected) => {
  const interrupt = new AbortController();
  const result = runTool(
    make((_, { signal }) => once(signal, "abort").then(end)),
    {},
    caller(interrupt.signal),
  );
  await vi.advanceTimersByTimeAsync(1);
  interrupt.abort();
  await vi.advanceTimersByTimeAsync(60_000);
  expect(await result).toMatchObject(expected);
});

test("a call that is already interrupted does not start", async () => {
  const tool = make(vi.fn());
  expect(await runTool(tool, {}, caller(AbortSignal.abort()))).toEqual(failure("did not run"));
  expect(tool.run).not.toHaveBeenCalled();
});

test("text is kept whole up to the limit, but for lone surrogates", async () => {
  expect(await returning("\ufeffa\0🙂\ud83d")).toBe("\ufeffa\0🙂\ufffd");
  expect(await returning("x".repeat(MAX_RESULT_CHARS))).toBe("x".repeat(MAX_RESULT_CHARS));
});

test.each(["", "x"])(
  "longer text is cut between characters, with a notice inside the limit (%j first)",
  async (first) => {
    const text = await returning(first + "🙂".repeat(MAX_RESULT_CHARS));
    expect(text.length).toBeLessThanOrEqual(MAX_RESULT_CHARS);
    expect(text.slice(-100)).toMatch(/🙂\n\n\[Cut here: the result has 20000\d characters/);
  },
);

test("the limit covers all text blocks together and leaves images alone", async () => {
  const block = { type: "text", text: "x".repeat(60_000) };
  const image = { type: "image", data: "AAAA", mimeType: "image/png" };
  const tool = make(async () => ({ content: [block, block, block, image], isError: false }));
  const { content } = await runTool(tool, {}, caller());
  expect(content.map(({ text }) => text?.length)).toEqual([60_000, 40_000, undefined]);
  expect(content[2]).toEqual(image);
});
