import { expect, test } from "vitest";
import { checkConfig } from "../config/check.ts";
import { namedRoles } from "../config/named-roles.ts";
import { roleWarnings } from "./roles.ts";

test.each([
  ["Admin", "admin"],
  ["ａｄｍｉｎ", "admin"],
  ["\u0430dmin", "admin"],
  ["manger", "manager"],
  ["МЕНЕДЖЕР", "менеджер"],
])("the role %s is taken for a slip", (role, meant) => {
  expect(roleWarnings([role], ["manager", "менеджер"])).toEqual([expect.stringContaining(`Did you mean "${meant}"?`)]);
});

test("a role that is named exactly, or is like none, gets no warning", () => {
  expect(roleWarnings(["admin", "Admin", "auditor"], ["Admin"])).toEqual([]);
});

test("every role that a config names is known", () => {
  const tool = (more) => ({ description: "Pays.", input: { type: "object" }, run: () => "", ...more });
  const pay = tool({
    approval: { by: ["a", "b"], escalate: { after: "1h", to: "c" } },
    allowances: [{ per: "user", max: 1, over: { by: "d" } }],
  });
  const mcp = { crm: { url: "https://crm.example/mcp", tools: { erase: { by: "f" } } } };
  const agent = {
    model: "m",
    tools: { pay },
    builtins: { read: "allow", write: { by: "e" } },
    mcp,
    handoff: { to: "g" },
  };
  const config = checkConfig({ agents: { agent }, tenantAgents: { tools: { tip: tool({ approval: { by: "h" } }) } } });
  expect(namedRoles(config).sort()).toEqual([..."abcdefgh"]);
});
