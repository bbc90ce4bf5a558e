import { expect, test } from "vitest";
import { z } from "zod";
import * as mini from "zod/mini";
import { checkConfig } from "../config/check.ts";
import { configTool } from "./config-tool.ts";

function make(change) {
  const refund = { description: "Refund.", input: z.object({}), run: () => "ok", ...change };
  return configTool("refund", checkConfig({ agents: { a: { model: "m", tools: { refund } } } }).agents.a.tools.refund);
}

test("the model is shown what it must send, and the tool gets what zod made of it", async () => {
  const tool = make({ input: z.object({ order: z.string().transform(Number), count: z.number().default(1) }) });
  expect(tool.inputSchema).toMatchObject({ properties: { order: { type: "string" } }, required: ["order"] });
  expect(await tool.parse({ order: "7", extra: true })).toEqual({ ok: true, value: { order: 7, count: 1 } });
});

test("a description that only the schema itself knows, as in zod 4.0, reaches the model", () => {
  const order = Object.assign(mini.string(), { description: "The order's id." });
  expect(make({ input: mini.object({ order }) }).inputSchema.properties.order.description).toBe("The order's id.");
});

const pair = [{ type: "string" }, { type: "number" }];
const object = (property) => ({ type: "object", properties: { pair: { type: "array", ...property } } });

test.each([
  ["zod", z.object({ pair: z.tuple([z.string(), z.number()]) }).refine(async () => true)],
  ["zod/mini", mini.object({ pair: mini.tuple([mini.string(), mini.number()]) })],
  ["draft 7", { $schema: "http://json-schema.org/draft-07/schema#", ...object({ items: pair }) }],
  ["draft 2020-12", { $schema: "https://json-schema.org/draft/2020-12/schema", ...object({ prefixItems: pair }) }],
  ["an undeclared draft with annotations", object({ prefixItems: pair, "x-order": 1, example: [], format: "pair" })],
])("%s checks input and names the wrong field", async (_, input) => {
  const tool = make({ input });
  expect(await tool.parse({ pair: ["a", 1] })).toEqual({ ok: true, value: { pair: ["a", 1] } });
  expect(await tool.parse({ pair: ["a", "b"] })).toEqual({
    ok: false,
    problem: expect.stringMatching(/^pair.1.*number/),
  });
});

test("a field that a JSON Schema forbids is named", async () => {
  const tool = make({ input: { type: "object", additionalProperties: false } });
  expect((await tool.parse({ colour: 1 })).problem).toContain("colour");
});

const circular = {};
circular.self = circular;

test.each([
  ["a string", 'a\0"b" 你好', 'a\0"b" 你好'],
  ["an object", { at: new Date(0) }, '{"at":"1970-01-01T00:00:00.000Z"}'],
  ["null", null, "null"],
  ["undefined", undefined, "The tool finished and returned no value."],
  ["a BigInt", { id: 9007199254740993n }, '{"id":"9007199254740993"}'],
  ["a Map and a Set", new Map([["a", new Set([1])]]), '[["a",[1]]]'],
  ["a cycle", circular, expect.stringMatching(/^The tool finished, but .*circular/)],
])("a tool that returns %s has succeeded", async (_, value, text) => {
  expect(await make({ run: () => value }).run({}, {})).toEqual({ content: [{ type: "text", text }], isError: false });
});

test("the fingerprint follows description, schema, effect and code, and not the time limit", () => {
  const changes = [
    {},
    { description: "New." },
    { input: z.object({ a: z.string() }) },
    { effect: "none" },
    { run: () => 2 },
  ];
  expect(new Set(changes.map((change) => make(change).fingerprint)).size).toBe(changes.length);
  expect(make({ timeout: "1s" }).fingerprint).toBe(make({}).fingerprint);
});
