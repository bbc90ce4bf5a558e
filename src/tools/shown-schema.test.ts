import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { compileInput } from "../config/tool-input.ts";
import { renameKeys } from "./property-names.ts";
import { showSchema, whyUnusable } from "./shown-schema.ts";

const [text, number] = [{ type: "string" }, { type: "number" }];
const object = (properties, more = {}) => ({ type: "object", properties, ...more });
const draft = (n) => ({ $schema: `http://json-schema.org/draft-0${n}/schema#` });
const pair = { type: "array", items: [text, number] };
const why = (inputSchema, description = "") => whyUnusable({ description, inputSchema });

test.each([
  ["a tuple", object({ a: pair }), { a: ["x", 1, null] }, { a: [1] }],
  ["a closed tuple", object({ a: { ...pair, additionalItems: false } }, draft(7)), { a: ["x"] }, { a: ["x", 1, 2] }],
  ["a tuple in a tuple", object({ a: { items: [pair], additionalItems: pair } }), { a: [[], ["x"]] }, { a: [[], [1]] }],
  ["a draft 4 bound", object({ a: { minimum: 1, exclusiveMinimum: true } }, draft(4)), { a: 2 }, { a: 1 }],
  ["a draft 4 bound that is off", object({ a: { maximum: 1, exclusiveMaximum: false } }), { a: 1 }, { a: 2 }],
  ["a newer bound beside a tuple", object({ a: { exclusiveMinimum: 0 }, b: pair }), { a: 1 }, { a: 0 }],
  ["`not: false` beside a tuple", object({ a: { not: false }, b: pair }), { a: 1 }, { b: [1] }],
  ["definitions", object({ a: { $ref: "#/definitions/p" } }, { definitions: { p: pair } }), { a: ["x"] }, { a: [1] }],
  ["a $ref into a tuple", object({ "a/b": pair, c: { $ref: "#/properties/a~1b/items/1" } }), { c: 1 }, { c: "x" }],
  ["a list of dependencies", object({ p: pair }, { dependencies: { a: ["b"] } }), { a: 1, b: 1 }, { a: 1 }],
  ["a dependent schema", object({}, { dependencies: { a: object({ p: pair }) } }), { p: [1] }, { a: 1, p: [1] }],
  ["an anchor in id", object({ a: { id: "#p", ...pair }, b: { $ref: "#p" } }, draft(4)), { b: ["x"] }, { b: [1] }],
  ["an anchor in $id", object({ a: { $id: "#t", ...text }, b: { $ref: "#t" } }, draft(6)), { b: "x" }, { b: 1 }],
  ["a pointer in $id", object({ a: { $id: "#/properties/a", ...text } }, draft(7)), { a: "x" }, { a: 1 }],
  ["mixed drafts", object({ a: { prefixItems: [pair] } }), { a: [["x"]] }, { a: [[1]] }],
])("%s becomes draft 2020-12, and takes the same inputs as before", async (_, schema, good, bad) => {
  const written = JSON.stringify(schema);
  const shown = new Ajv2020({ strict: false }).compile(showSchema(schema).schema);
  expect([shown(good), shown(bad)]).toEqual([true, false]);
  const { parse } = compileInput(schema);
  expect([(await parse(good)).ok, (await parse(bad)).ok]).toEqual([true, false]);
  expect(JSON.stringify(schema)).toBe(written);
});

test("conversion leaves data, and properties that are named like keywords, as they are", () => {
  const rest = { id: {}, items: { enum: ["x"], $comment: "c" }, b: { default: { items: [1], id: 2 } } };
  expect(showSchema(object({ a: pair, ...rest }, draft(7))).schema).toEqual(
    object({ a: { type: "array", prefixItems: [text, number] }, ...rest }),
  );
});

test.each([
  object({ a: { $ref: "#/definitions/t" } }, { ...draft(7), definitions: { t: text }, dependencies: { a: ["b"] } }),
  object({ a: object({ "Order Number": text }), b: true }),
])("a schema that the model could already be given is left alone", (schema) => {
  expect(showSchema(schema).schema).toBe(schema);
});

test("no pattern is compiled, and no reference is followed", () => {
  expect(
    why(object({ a: pair, b: { pattern: "(?P<x>" }, c: { $ref: "other.json" }, d: { $ref: "#" } })),
  ).toBeUndefined();
});

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

test.each([
  ["properties/a/type", object({ a: { type: "int" }, b: pair })],
  ["properties/a/required", object({ a: { required: true } })],
  ["allOf/0 must be a schema", { allOf: many(9000, () => 1) }],
  ["over the limit of 1000000", object({ a: { title: "x".repeat(1_000_000) } })],
  ["too large to convert", object({ a: { type: many(100_000, (index) => index) } })],
  ["too large to check", object({ ["a".repeat(100_000)]: { anyOf: many(100_000, () => ({})) } })],
  ["over 256 levels", many(300, () => 0).reduce((inner) => object({ a: inner }), text)],
  ["nested too deeply", many(100_000, () => 0).reduce((not) => ({ not }), text)],
])("a schema that cannot be made valid is refused: %s", (reason, schema) => {
  expect(why(schema)).toContain(reason);
});

test("a description may have 100,000 characters", () => {
  expect(why(object({}), "🧾".repeat(100_000))).toBeUndefined();
  expect(why(object({}), "x".repeat(100_001))).toContain("over the limit of 100000");
});

test("each name that the CLI refuses gets a stand-in of its own, which leads back to it", () => {
  const names = ["$filter", "@filter", "Order Number", "订单", "金额", "", "__proto__", "x".repeat(65), "x".repeat(66)];
  const schema = object(Object.fromEntries([...names, "filter"].map((name) => [name, text])), { required: names });
  const { schema: shown, originals } = showSchema(schema);
  const keys = Object.keys(shown.properties);
  expect(keys.filter((key) => /^[\w.-]{1,64}$/.test(key))).toHaveLength(names.length + 1);
  expect(shown.required).toEqual(keys.slice(0, -1));
  expect(Object.keys(renameKeys(shown.properties, originals))).toEqual([...names, "filter"]);
  expect(shown.properties[keys[3]].description).toBe('Stands for "订单".');
});

test("a stand-in never changes, since stored conversations hold it, and it avoids a name that is taken", () => {
  const standIn = (more) => showSchema(object({ $filter: text, ...more })).standIns.get("$filter");
  expect(standIn({ $top: number })).toBe("filter_37f7045f");
  expect(standIn({ filter_37f7045f: text })).toMatch(/^(?!filter_37f7045f)filter_/);
});

test("stand-ins hold through references, branches and dependencies", () => {
  const { schema, standIns, originals } = showSchema(
    object(
      { $top: number, or: { type: "array", items: { $ref: "#" } }, skip: { $ref: "#/properties/$top" } },
      { dependentRequired: { skip: ["$top"] }, allOf: [{ $ref: "#/$defs/b" }], $defs: { b: object({ "a b": text }) } },
    ),
  );
  const valid = new Ajv2020({ strict: false }).compile(schema);
  const input = { $top: 1, skip: 2, or: [{ "a b": "x" }] };
  const inputs = [input, { skip: 2 }, { $top: 1, skip: "x" }, { or: [{ "a b": 1 }] }];
  expect(inputs.map((each) => valid(renameKeys(each, standIns)))).toEqual([true, false, false, false]);
  expect([...standIns.keys()]).toEqual(["$top", "a b"]);
  expect(renameKeys(renameKeys(input, standIns), originals)).toEqual(input);
});
