import { expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { checkConfig } from "./check.ts";

const tool = { description: "Refund.", input: z.object({}), run: () => "ok" };
const withAgent = (agent) => ({ agents: { support: { model: "m", ...agent } } });
const withTool = (change) => withAgent({ tools: { refund: { ...tool, ...change } } });

test("only the model is required, and the rest has defaults", () => {
  expect(checkConfig(withAgent({}))).toMatchObject({
    agents: {
      support: {
        model: "m",
        tools: {},
        builtins: {},
        permissions: { allow: [], ask: [], deny: [] },
        subagents: {},
        sleepAfterMs: 60_000,
      },
    },
    rules: [],
    sandbox: "auto",
    folder: process.cwd(),
  });
  expect(checkConfig(withTool({})).agents.support.tools.refund).toMatchObject({ effect: "once", timeoutMs: 60_000 });
});

test.each([
  ["0s", 0],
  ["500ms", 500],
  ["500MS", 500],
  [" 1.5 S ", 1500],
  ["5M", 300_000],
  ["72h", 259_200_000],
  ["7d", 604_800_000],
])("the duration %j is %d ms", (sleepAfter, ms) => {
  expect(checkConfig(withAgent({ sleepAfter })).agents.support.sleepAfterMs).toBe(ms);
});

test.each([60, "60", "-1s", "soon", "25d", ""])("the duration %j is refused with an example", (sleepAfter) => {
  expect(() => checkConfig(withAgent({ sleepAfter }))).toThrow(/agents\.support\.sleepAfter .*such as "30s"/);
});

test("every mistake is reported at once, with its key and remedy", () => {
  const refund = { ...tool, effect: "idempotant", run: undefined, timeout: "0s" };
  const config = { agents: { support: { modle: "m", tools: { refund } } }, sandbx: 1 };
  expect(() => checkConfig(config)).toThrowErrorMatchingInlineSnapshot(`
    [ConfigError: The config has 5 mistakes:
      - agents.support.model is missing. Give the id of a model, such as "claude-sonnet-5-6".
      - agents.support.tools.refund.effect cannot be "idempotant". Did you mean "idempotent"?
      - agents.support.tools.refund.timeout cannot be "0s". Give a duration from "1ms" to "24h": a number and a unit (ms, s, m, h or d), such as "30s".
      - agents.support.modle is not a known key. Did you mean "model"?
      - sandbx is not a known key. Did you mean "sandbox"?]
  `);
});

test.each([undefined, null, "text", []])("%j is not a config", (config) => {
  expect(() => checkConfig(config)).toThrow("made with defineConfig");
});

test.each(["a b", "a/b", "a.b", "退款", "", "1st", "a\n", "a".repeat(65)])("the name %j is refused", (name) => {
  expect(() => checkConfig({ agents: { [name]: { model: "m" } } })).toThrow("is not a usable name");
  expect(() => checkConfig(withAgent({ tools: { [name]: tool } }))).toThrow("is not a usable name");
});

test("a tool's name must fit in the model's 64 characters after mcp__app__", () => {
  expect(() => checkConfig(withAgent({ tools: { ["a".repeat(54)]: tool } }))).not.toThrow();
  expect(() => checkConfig(withAgent({ tools: { ["a".repeat(55)]: tool } }))).toThrow("54 characters at most");
});

test("tools given as a list are refused with the right form", () => {
  expect(() => checkConfig(withAgent({ tools: [tool] }))).toThrow(/tools is an array.*\{ refund \}/);
});

test.each([
  ["is missing", undefined],
  ["must describe an object", z.string()],
  ["must describe an object", { order: z.string() }],
  ["z.iso.datetime()", z.object({ at: z.date() })],
  ["zod 3", z3.object({})],
  ["not valid JSON Schema", { type: "object", required: "order" }],
  ['unknown keyword "maximun"', { type: "object", properties: { n: { type: "number", maximun: 5 } } }],
  ["Use draft 4, 6, 7", { $schema: "http://json-schema.org/draft-03/schema#", type: "object" }],
  ["$async", { $async: true, type: "object" }],
])("an unusable input schema is refused: %s", (message, input) => {
  expect(() => checkConfig(withTool({ input }))).toThrow("agents.support.tools.refund.input ");
  expect(() => checkConfig(withTool({ input }))).toThrow(message);
});

test("a tool needs run or url, and not both", () => {
  for (const more of [{ run: undefined }, { url: "https://tools.example" }])
    expect(() => checkConfig(withAgent({ tools: { refund: { ...tool, ...more } } }))).toThrow(
      "needs either run or url",
    );
});
