import { afterEach, expect, test, vi } from "vitest";
import { z } from "zod";
import { refuseRounding } from "./exact-numbers.ts";
import { parseJson } from "./parse-json.ts";
import { validate } from "./validate.ts";
import { pairs } from "./wire/fields.ts";

afterEach(() => vi.restoreAllMocks());

const parse = (text: string) => parseJson(Buffer.from(text));
const nested = (levels: number) => "[".repeat(levels) + "]".repeat(levels);
const list = (length: number, item: string) => `[${Array(length).fill(item)}]`;

test.each([
  ["nested lists", nested(2_000_000), "nested too deeply"],
  ["nested objects", `${'{"a":'.repeat(500_000)}1${"}".repeat(500_000)}`, "nested too deeply"],
  ["one level too many", nested(65), "nested too deeply"],
  ["nesting after a string that ends in a backslash", `["\\\\",${nested(64)}]`, "nested too deeply"],
  ["nesting that a repeated key hides", `{"a":${nested(64)},"a":1}`, "nested too deeply"],
  ["one value too many", list(100_000, "{}"), "more than 100000 values"],
  ["values in lists of one", list(50_000, "[0]"), "more than 100000 values"],
  ["values that a repeated key hides", `{${'"a":0,'.repeat(100_000)}"a":0}`, "more than 100000 values"],
])("a body of %s is refused without being parsed", (_, text, cause) => {
  const parser = vi.spyOn(JSON, "parse");
  expect(() => parse(text)).toThrow(cause);
  expect(parser.mock.calls.length).toBe(0);
});

test.each([
  ["64 levels", nested(64)],
  ["100,000 values", list(99_999, "[ ]")],
  ["brackets, commas and quotes in a string", JSON.stringify(['"[{,'.repeat(200_000), "[".repeat(100)])],
])("a body of %s is taken", (_, text) => {
  expect(JSON.stringify(parse(text)) === text.replaceAll(" ", "")).toBe(true);
});

test("text that is not JSON is called that, however many commas it has", () => {
  expect(() => parse("a,".repeat(200_000))).toThrow("not valid JSON");
});

test("a number that would be rounded is found wherever it is, but not in a string", () => {
  const check = (text: string) => () => refuseRounding(Buffer.from(text));
  expect(check('{"a\\"1e999":"12345678901234567890","b":[-1.5e3,true,0.1]}')).not.toThrow();
  expect(check('{"a":"\\\\","b":[-12345678901234567890]}')).toThrow('"-12345678901234567890"');
  expect(check('{"a":1e999,"a":1}')).toThrow('"1e999"');
});

test("of a body's many problems, only those that are shown are put into words", () => {
  const error = vi.fn(() => "Give text");
  const body = Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`k${n}`, 0]));
  expect(() => validate(z.record(z.string(), z.string({ error })), body, "field")).toThrow(/^k0: .* k4: Give text\.$/);
  expect(error).toHaveBeenCalledTimes(5);
});

test("too many pairs are refused before any is checked", () => {
  const isGood = vi.fn(() => true);
  const schema = pairs(2, z.string().refine(isGood));
  expect(() => validate(schema, { a: "", b: "", c: "" }, "field")).toThrow("over the limit of 2 keys");
  expect(isGood).not.toHaveBeenCalled();
});
