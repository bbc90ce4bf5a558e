import { expect, test } from "vitest";
import { limitResult } from "./limit-result.ts";
import { resultOf } from "./mcp-result.ts";
import { NO_VALUE } from "./tool.ts";

const text = (words) => ({ type: "text", text: words });
const blob = (mimeType, bytes) => ({
  type: "resource",
  resource: { uri: "file:///a", mimeType, blob: Buffer.from(bytes).toString("base64") },
});
const given = (content, more = {}) => limitResult(resultOf({ content, ...more })).content;

test("structured content is added, unless a text already holds the same JSON", () => {
  const structuredContent = { a: 1, b: [2] };
  expect(given([text("Found.")], { structuredContent })).toEqual([text("Found."), text('{"a":1,"b":[2]}')]);
  expect(given([text('{ "b": [2], "a": 1 }')], { structuredContent })).toHaveLength(1);
  expect(given(undefined, { structuredContent })).toEqual([text('{"a":1,"b":[2]}')]);
});

test.each([
  ["text/csv", "名,€\n", "名,€\n"],
  ["application/ld+json", "{}", "{}"],
  ['Text/CSV; charset="windows-1252"', [0x80, 0xe9], "€é"],
  ["text/plain;charset=shift_jis", [0x93, 0xfa], "日"],
  ["text/plain; charset=utf-16le", [0xff, 0xfe, 0x41, 0], "A"],
  ["text/csv", [0x41, 0xe9], "[The tool gave file:///a (text/csv), which cannot be read as utf-8.]"],
  ["text/csv; charset=klingon", "a", expect.stringContaining("cannot be read as klingon")],
  ["application/pdf", "%PDF", "[The tool gave file:///a (application/pdf), which cannot be shown.]"],
  [undefined, "a", expect.stringContaining("of no type")],
  ["image/png", "", expect.stringContaining("is empty")],
])("a blob of type %s is decoded as declared, or else named", (type, bytes, expected) => {
  expect(given([blob(type, bytes)])).toEqual([text(expected)]);
});

test("an image blob is an image", () => {
  expect(given([blob("image/PNG", "png")])).toEqual([{ type: "image", mimeType: "image/png", data: btoa("png") }]);
});

test("a malformed part costs only itself", () => {
  expect(given([{ type: "video" }, text("ok")])).toEqual([text(expect.stringContaining("Part 1")), text("ok")]);
});

test("no result holds a blank text block", () => {
  expect(given([text(""), text("a"), text(" \n")])).toEqual([text("a")]);
  expect(given([text("")])).toEqual([text(NO_VALUE)]);
  expect(given([], { isError: true })).toEqual([text("The tool failed and gave no reason.")]);
});
