import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { loadConfig } from "../../src/config/load.ts";
import { commandAs } from "../support/command.ts";
import { decide, tempDir, until } from "../support/index.ts";
import { openTill, payer } from "../support/till.ts";

const IN_FORCE = {
  approval: '{ when: ({ input }) => input.amount > 100, by: "manager", editable: ["amount"] }',
  allowances: '[{ sum: "amount", per: "user", within: "24h", max: ({ tenant }) => Number(tenant.vars.cap ?? 0) }]',
  agent: "till",
  rules: '[{ name: "no-sevens", check: ({ input }) => (input.amount === 7 ? { deny: "Not seven." } : undefined) }]',
};

function configFile(changes = {}) {
  const { approval, allowances, rules, agent } = { ...IN_FORCE, ...changes };
  const file = join(tempDir(), "next.config.ts");
  writeFileSync(
    file,
    `import { z } from "zod";
    const input = z.object({ amount: z.number(), does: z.string().optional() });
    const refund = { description: "Refunds.", input, approval: ${approval}, allowances: ${allowances}, timeout: "300ms", run: () => process.exit(9) };
    export default { agents: { ${agent}: { model: "claude-sonnet-5-6", tools: { refund } } }, rules: ${rules} };`,
  );
  return file;
}

let server;
let shop;
let halfway;
beforeAll(async () => {
  const { agents, rules } = await loadConfig(configFile());
  const { refund } = agents.till.tools;
  let racers = 0;
  const paid = [];
  const when = async (call) => {
    const place = call.input.does === "race" && ++racers;
    if (place) await until(() => racers >= 3 && (place === 1 || paid.some(({ does }) => does === "race")));
    return refund.approval.when(call);
  };
  server = await openTill(
    { refund: { ...refund, approval: { ...refund.approval, when }, run: payer(paid)().run } },
    { rules },
  );
  shop = await server.shop({ cap: "500" });
  const refunds = (...list) => list.map(([amount, does]) => ["refund", { amount, does }]);
  const first = await shop.open();
  await first.run(...refunds([100], [90, "throw"], [7], [80, "hang"]));
  await shop.ann.beta.sessions.delete(first.id);
  const [unknown] = await shop.list("unknown_calls");
  await shop.admin.post(`/v1/unknown_calls/${unknown.id}`, { body: { outcome: "failed" } });
  const { session, id } = await shop.park(["refund", { amount: 400 }]);
  await decide(await shop.as("max", "manager"), id, { result: "allow", input: { amount: 250 } });
  await session.nth("session.status_idle", 2);
  halfway = new Date().toISOString();
  // With 100 and 250, the last of these is over the limit.
  await session.run(...refunds([99], [51], [1]));
  await (await (await server.shop({ cap: "9" })).open()).run(...refunds([5], [6]));
});

const replay = (changes, ...flags) =>
  commandAs(server.url, server.operatorKey)(["policy", "replay", "--config", configFile(changes), ...flags]);
const report = async (changes, ...flags) => JSON.parse((await replay(changes, "--json", ...flags)).out);
const changesIn = ({ changes }) =>
  changes.map(({ input, was, now }) => `${input.amount} ${was.verdict} ${now.verdict}`);

test("the config in force changes nothing, also from a time when an allowance was partly used", async () => {
  const before = await shop.list("allowances");
  expect(await replay({}, "--since", "30d", "--fail-on-change")).toMatchObject({
    code: 0,
    out: "The verdict would change on 0 of 10 calls.\n",
  });
  expect(await report({}, "--since", halfway, "--tenant", shop.tenant)).toEqual({
    changes: [],
    calls: 3,
    changed: 0,
    skipped: 0,
    rules: [],
    observed: [],
  });
  expect(await shop.list("allowances")).toEqual(before);
  expect(await shop.list("audit", { action: "calls.read" })).toMatchObject([
    { actor: "operator" },
    { actor: "operator" },
  ]);
});

test("a lower limit is followed in order: what it denies uses nothing, and a failure gives its amount back", async () => {
  const allowances = '[{ sum: "amount", per: "user", max: 199 }]';
  const result = await report({ allowances }, "--tenant", shop.tenant);
  expect(changesIn(result)).toEqual(["400 ask deny", "51 allow deny"]);
  expect(result.rules).toMatchObject([
    { rule: "tools.refund.allowances[0]", was: "ask", now: "deny", calls: 1 },
    { rule: "tools.refund.allowances[0]", was: "allow", now: "deny", calls: 1 },
  ]);
  expect(result.changes[0]).toMatchObject({
    tenant: shop.tenant,
    user: "ann",
    tool: "refund",
    now: { reason: expect.stringContaining("100 of 199") },
  });
});

test("a call that would now run uses its allowance, and a change of approver is a change", async () => {
  const approval = '{ when: ({ input }) => input.amount > 100, by: "manager", people: 2 }';
  const { code, out } = await replay({ approval, rules: "[]" }, "--tenant", shop.tenant, "--fail-on-change");
  expect(code).toBe(6);
  expect(out).toMatch(/ann +refund +\{"amount":7\} +deny +allow +no-sevens/);
  expect(out).toMatch(/"amount":400\} +ask manager +deny/);
  expect(out).toMatch(/\nno-sevens +deny +allow +1\n/);
  const stricter = await report({ approval }, "--tenant", shop.tenant);
  expect(stricter.changes).toMatchObject([
    { was: { needs: "the role manager" }, now: { needs: "2 people with the role manager" } },
  ]);
});

test("a rule sees each call's own time and history, and one that observes is only counted", async () => {
  const rules = `[...${IN_FORCE.rules},
    { name: "after-failure", check: async ({ history }) => ((await history({ per: "user", limit: 1 }))[0]?.outcome === "failed" ? { ask: "risk" } : undefined) },
    { name: "late", mode: "observe", check: ({ at }) => (at >= new Date("${halfway}") ? { deny: "Late." } : undefined) }]`;
  const result = await report({ rules }, "--tenant", shop.tenant);
  expect(result.changes).toMatchObject([
    { input: { amount: 400 }, now: { needs: "the role manager, and the role risk" } },
  ]);
  expect(result.observed).toEqual([{ rule: "late", verdict: "deny", calls: 3 }]);
});

test("a config that lacks the agent, or whose rule fails, would deny, and what a rule logs stays out of the JSON", async () => {
  expect((await report({ agent: "renamed" }, "--tenant", shop.tenant)).rules[0]).toEqual({
    rule: "agents",
    was: "allow",
    now: "deny",
    calls: 5,
  });
  const { out, err } = await replay(
    { rules: '[({ history }) => (console.log("Here"), history({ per: "users" }))]' },
    "--json",
  );
  expect(JSON.parse(out).changed).toBe(7);
  expect(err.match(/rules\[0\] failed.*Did you mean "user"/g)).toHaveLength(1);
});

test("calls that raced for an allowance give no change under the config in force", async () => {
  const { open, tenant, list } = await server.shop({ cap: "100" });
  const tabs = await Promise.all([1, 2, 3].map(() => open()));
  await Promise.all(tabs.map(({ run }) => run(["refund", { amount: 60, does: "race" }])));
  // The later ones were found to fit before the first had started, and that was recorded after it had.
  const steps = (await list("audit", { tool: "refund" })).map(({ action, verdict }) => verdict ?? action);
  expect(steps.filter((step) => step === "allow" || step === "call.started")).toEqual([
    "allow",
    "call.started",
    "allow",
    "allow",
  ]);
  expect(await report({}, "--tenant", tenant)).toMatchObject({ calls: 3, changed: 0 });
});

test("an admin replays their own tenant and is told that its vars are left out, and a user is refused", async () => {
  const run = ({ apiKey }, ...flags) =>
    commandAs(server.url, apiKey)(["policy", "replay", "--config", configFile(), ...flags]);
  expect(await run(shop.admin)).toMatchObject({
    code: 0,
    out: expect.stringContaining("of 8 calls"),
    err: expect.stringContaining("vars"),
  });
  expect([(await run(shop.ann)).code, (await run(shop.admin, "--since", "1M")).code]).toEqual([4, 2]);
});
