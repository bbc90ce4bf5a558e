import { expect, test } from "vitest";
import { differenceOf } from "./request-parts.ts";

test.each([
  ["nothing before it", undefined, "abc", 0, "abc"],
  ["the same", "abc", "abc", 3, ""],
  ["a longer one", "abcdef", "abc", 3, ""],
  ["one that differs inside a character", "a😀b", "a😁b", 1, "😁b"],
  ["a long one", `${"é".repeat(5000)}]`, `${"é".repeat(5000)},1]`, 10_000, ",1]"],
])("a request's difference from %s is whole text", (_, before, now, shared, rest) => {
  expect(differenceOf(before && Buffer.from(before), Buffer.from(now))).toEqual({ shared, rest });
});
