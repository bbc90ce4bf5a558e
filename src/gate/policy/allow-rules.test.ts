import { expect, test } from "vitest";
import { allowedBy } from "./allow-rules.ts";

const roots = [{ path: "/workspace", real: "/no/such/folder", writable: true }];
const allows = async (rule, tool, input, server = "builtin") =>
  (await allowedBy([rule].flat(), { server, tool, input }, roots)) !== undefined;

test.each([
  ["npm test", true],
  ["npm test -- 'a b' \"c\"", true],
  ["npm test && git status", true],
  ["npm testing", false],
  ["npm test; rm x", false],
  ["npm test\nrm x", false],
  ["npm test $(rm x)", false],
  ["npm test `rm x`", false],
  ['npm test "$(rm x)"', false],
  ["npm test > x", false],
  ["npm test & rm x", false],
  ["X=1 npm test", false],
  [`npm test ${"a".repeat(200_000)}$`, false],
  ["", false],
])("command %# is allowed only if a rule covers all that will run", async (command, allowed) => {
  expect(await allows(["Bash(npm test *)", "Bash(git status)"], "bash", { command })).toBe(allowed);
});

test.each([
  ["Read(docs/**)", "read", { file_path: "/workspace/docs/a/b.md" }, true],
  ["Read(docs/**)", "read", { file_path: "docs/../secret" }, false],
  ["Read(docs/**)", "read", { file_path: "DOCS/a" }, false],
  ["Read(docs/**)", "grep", { path: "docs" }, true],
  ["Read(docs/*.md)", "grep", { path: "docs" }, false],
  ["Read(docs/**)", "write", { file_path: "docs/a" }, false],
  ["Edit(*.md)", "write", { file_path: "a/b.md" }, true],
])("%s on %s %j: %s", async (rule, tool, input, allowed) => {
  expect(await allows(rule, tool, input)).toBe(allowed);
});

test("a rule for a server covers its tools and no other server's", async () => {
  expect(await allows("mcp__app", "refund", {}, "app")).toBe(true);
  expect(await allows("mcp__app", "refund", {}, "apple")).toBe(false);
});
