import { expect, test } from "vitest";
import { checkConfig } from "./check.ts";

const refund = { description: "Refund.", input: { type: "object", properties: { amount: {} } }, run: () => "" };

test.each([
  [{ tools: { refund: { ...refund, approval: { editable: ["amout"] } } } }, /editable names "amout".*"amount"/],
  [{ permissions: { deny: ["bash(rm *)"] } }, /permissions.deny\[0\] names bash.*"Bash"/],
  [{ permissions: { deny: ["Bash(rm *"] } }, /is not a rule/],
  [{ tools: { refund }, permissions: { deny: ["mcp__app__refund(500)"] } }, /only built-ins take/],
  [
    { secrets: { KEY: { value: "made-up", hosts: ["a.test"] } } },
    /secrets are for a shell.*secrets can reach no host/s,
  ],
  [{ subagents: { helper: { description: "d", system: "s", tools: ["read"] } } }, /helper.tools names "read"/],
])("%j is refused with the remedy", (agent, message) => {
  expect(() => checkConfig({ agents: { support: { model: "m", ...agent } } })).toThrow(message);
});
