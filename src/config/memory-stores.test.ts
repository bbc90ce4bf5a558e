import { expect, test } from "vitest";
import { checkConfig } from "./check.ts";

const many = Object.fromEntries([..."abcdefghi"].map((name) => [name, { per: "user" }]));

test.each([
  [{ memoryStores: { notes: {} } }, "memoryStores.notes.per is missing"],
  [{ memoryStores: { notes: { per: "user", access: "readonly" } } }, "read_only"],
  [{ memoryStores: { "../notes": { per: "user" } } }, "not a usable name"],
  [{ memoryStores: many }, "over 8 stores"],
  [{ memoryStores: { notes: { per: "user" } }, builtins: {} }, "cannot read files"],
])("the stores of case %# are refused with the cause", (agent, cause) => {
  const agents = { a: { model: "claude-sonnet-5-6", builtins: { read: "allow" }, ...agent } };
  expect(() => checkConfig({ agents })).toThrow(cause);
});
