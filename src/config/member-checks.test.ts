import { expect, test } from "vitest";
import { checkConfig } from "./check.ts";

const model = "claude-sonnet-5-6";
const check = (lead, member = {}) =>
  checkConfig({ agents: { lead: { model, ...lead }, billing: { model, ...member } } });
const members = ["billing"];
const subagents = { billing: { description: "Bills.", system: "Bill." } };

test.each([
  [{ members: ["biling"] }, {}, /agents.lead.members\[0\] names "biling".*billing/],
  [{ members: ["billing", "billing"] }, {}, /members\[1\].*already/],
  [{ members, subagents }, {}, /already/],
  [{ members }, { members }, /one level deep/],
  [{ members }, { subagents }, /one level deep/],
  [{ members }, { builtins: { web_fetch: "allow" }, network: ["*"] }, /Give lead a "network"/],
  [{ members, network: ["*"] }, { builtins: { bash: "allow" }, network: ["a.test"] }, /has bash/],
  [{ web: { fetch: { allowedDomains: ["a.test"], blockedDomains: ["b.test"] } } }, {}, /web.fetch has both/],
  [{ web: { search: { blockedDomains: ["https://a.test"] } } }, {}, /web.search.blockedDomains\[0\].*no scheme/],
])("a config is refused for %j beside %j", (lead, member, message) => {
  expect(() => check(lead, member)).toThrow(message);
});

test("an agent may name itself, and a member whose shell the session's network does not widen", () => {
  const lead = { members: ["lead", "billing"], network: ["a.test"], permissions: { ask: ["Agent"] } };
  const { agents } = check(lead, { builtins: { bash: "allow" }, network: ["a.test", "b.test"] });
  expect(agents.lead.members).toEqual(lead.members);
});
