import { expect, test } from "vitest";
import { makeCatalog } from "../../agents/catalog.ts";
import { configAgents } from "../../agents/config-agents.ts";
import { checkConfig } from "../../config/check.ts";
import { Replay } from "./replay.ts";

const pay = {
  description: "Pays.",
  input: { type: "object" },
  run() {},
  allowances: [{ per: "tenant", within: "1h", max: 1 }],
};
const mcp = ({ tenant }) => ({ crm: { url: "https://crm.example", tools: tenant.vars.crm } });
const config = checkConfig({ agents: { till: { model: "m", tools: { pay }, mcp } } });

/** Each step is a call's id, what was recorded of it, and any other fields. */
async function changes(steps, vars = {}) {
  const found = [];
  const trial = {
    catalog: makeCatalog(config, configAgents(config), true, "none"),
    rules: [],
    tenant: { id: "acme", vars },
  };
  const changed = ({ call_id }, was, now) => found.push(`${call_id} ${was.verdict} ${now.verdict}`);
  const replay = new Replay(trial, new Date(0), { met() {}, changed });
  const call = { session_id: "s", user: "ann", roles: [], agent: "till", server: "app", tool: "pay", input: {} };
  for (const [seq, [call_id, what, { minute = 0, ...more } = {}]] of steps.entries()) {
    const kind = what.includes(".") ? { action: what } : { action: "call.judged", verdict: what, rule: "default" };
    await replay.take({ ...call, seq, at: new Date(minute * 60_000).toISOString(), call_id, ...kind, ...more });
  }
  return found;
}
const ran = (id: string, more = {}) => [
  [id, "allow", more],
  [id, "call.started", more],
];

test("a window slides by the calls' own times", async () => {
  expect(await changes([...ran("a"), ...ran("b", { minute: 59 }), ...ran("c", { minute: 60 })])).toEqual([
    "b allow deny",
  ]);
});

test("of calls that were judged side by side, a new allowance stops the later as it starts", async () => {
  expect(
    await changes([
      ["a", "allow"],
      ["b", "allow"],
      ["b", "call.started"],
      ["a", "call.started"],
    ]),
  ).toEqual(["a allow deny"]);
});

test("a call that stopped for a credential holds nothing meanwhile", async () => {
  expect(await changes([...ran("a"), ["a", "approval.requested", { stopped: true }], ...ran("b")])).toEqual([]);
});

test("the tools of a computed MCP server ask as its function says", async () => {
  const asked = [["a", "ask", { server: "crm", tool: "merge" }]];
  expect([await changes(asked, { crm: "ask" }), await changes(asked, { crm: "allow" })]).toEqual([[], ["a ask allow"]]);
});

test("a denial that was not the config's is left alone", async () => {
  expect(
    await changes([
      ["a", "deny", { rule: "authority" }],
      ["b", "deny", { rule: "input", inexact: true }],
    ]),
  ).toEqual([]);
});

test("a member's call is judged by the member's own definition, and an inline subagent's by its agent's list", async () => {
  const steps = [
    ["a", "allow", { subagent: "till", member: true }],
    ["b", "allow", { subagent: "till" }],
  ];
  expect(await changes(steps)).toEqual(["b allow deny"]);
});
