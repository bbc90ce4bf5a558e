import { expect, test } from "vitest";
import { runTool } from "./run-tool.ts";
import { acceptAny } from "./tool.ts";

const TOKEN = "a-token-of-the-caller";

async function failing(run, { timeoutMs = 5000, bearer = async () => TOKEN } = {}) {
  const logged = [];
  const tool = { name: "t", effect: "none", timeoutMs, parse: acceptAny, run: async (_, call) => run(call) };
  const call = { id: "call_1", signal: new AbortController().signal };
  const result = await runTool(tool, {}, call, bearer, undefined, (error) => logged.push(error));
  return { logged, told: result.content[0].text };
}

test("the operator gets the stack and the cause without the caller's token, and the model only the message", async () => {
  const { logged, told } = await failing(async ({ credential }) => {
    throw new TypeError("No luck", { cause: new Error(`Refused ${await credential("https://a.example")}`) });
  });
  expect(told).toBe("The tool t failed: No luck");
  expect(logged).toMatchObject([{ name: "TypeError", message: "No luck" }]);
  expect(logged[0].stack).toMatch(/^TypeError: No luck\n.*thrown\.test\.ts.*Caused by: Error: Refused \[token\]/s);
  expect(logged[0].stack).not.toContain(TOKEN);
});

test("an error that is not native, as a fetch that times out throws, keeps its name and its stack", async () => {
  const [logged] = (await failing(() => Promise.reject(new DOMException("Too slow", "TimeoutError")))).logged;
  expect(logged).toMatchObject({ name: "TimeoutError", stack: expect.stringContaining("thrown.test.ts") });
});

test("a thrown text is logged, and a huge message is cut with its frames kept", async () => {
  expect((await failing(() => Promise.reject("plain"))).logged).toMatchObject([{ message: "plain", stack: "" }]);
  const [{ stack }] = (await failing(() => Promise.reject(new Error("x".repeat(1e6))))).logged;
  expect(stack).toHaveLength(10_001);
  expect(stack).toContain("thrown.test.ts");
});

test("a throw after the time limit is logged, but not a stop at the signal or at a missing credential", async () => {
  const whenStopped = (thrown) => (call) =>
    new Promise((_, reject) => call.signal.addEventListener("abort", () => reject(thrown ?? call.signal.reason)));
  const runs = await Promise.all([
    failing(whenStopped(new Error("Late")), { timeoutMs: 1 }),
    failing(whenStopped(), { timeoutMs: 1 }),
    failing(({ credential }) => credential("https://a.example"), { bearer: async () => undefined }),
  ]);
  await new Promise(setImmediate);
  expect(runs.map(({ logged }) => logged.map(({ message }) => message))).toEqual([["Late"], [], []]);
});
