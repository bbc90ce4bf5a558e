import { expect, test } from "vitest";
import { assertCalls } from "./assert-calls.ts";

const use = (id, name, evaluated_permission, more = {}) => ({
  type: "agent.mcp_tool_use",
  id,
  name,
  input: {},
  evaluated_permission,
  ...more,
});
const result = (id, text, more = {}) => ({
  type: "agent.mcp_tool_result",
  mcp_tool_use_id: id,
  content: [{ type: "text", text }],
  is_error: false,
  ...more,
});
const turn = {
  events: [
    use("1", "lookup", "allow"),
    result("1", `Ticket call_${"a".repeat(32)} of 2030-01-31T09:00:01.5Z`),
    use("2", "refund", "ask", { call_id: "c", roles: ["manager", "director"], people: 2 }),
    result("2", "It goes on.", { is_error: true, goes_on_as: "3" }),
    use("3", "refund", "ask", { call_id: "c", roles: ["legal"] }),
  ],
};
const refund = { tool: "refund", verdict: "ask", asked: ["2 of manager or director", "legal"], outcome: "waiting" };
const lookup = { tool: "lookup", outcome: "succeeded", result: "Ticket <id> of 2030-01-31T<time>Z" };

test("calls match in any order, whatever their ids and times of day", () => {
  expect(() => assertCalls(turn, [refund, lookup])).not.toThrow();
  expect(() => assertCalls(turn, [{ result: /^Ticket/ }, { tool: "refund" }])).not.toThrow();
});

test.each([
  ["one call too few", [lookup]],
  ["one too many", [lookup, refund, lookup]],
  ["another verdict", [lookup, { ...refund, verdict: "allow" }]],
  ["other approvers", [lookup, { ...refund, asked: ["legal"] }]],
  ["another day", [{ ...lookup, result: "Ticket <id> of 2030-02-01T<time>Z" }, refund]],
  ["a result of a call that waits", [lookup, { ...refund, result: /./ }]],
])("%s is a failure", (_, expected) => {
  expect(() => assertCalls(turn, expected)).toThrow("deep-equal");
});
