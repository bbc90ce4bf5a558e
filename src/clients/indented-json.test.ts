import { expect, test } from "vitest";
import { indented } from "./indented-json.ts";

test("JSON is laid out as JSON.stringify would, but keeps its numbers", () => {
  const value = { a: [1, { 'b"{': 'x\\",[]:{}\n\\' }, [], {}], c: null };
  expect(indented(JSON.stringify(value))).toBe(JSON.stringify(value, null, 2));
  expect(indented("[12345678901234567890123]")).toBe("[\n  12345678901234567890123\n]");
});
