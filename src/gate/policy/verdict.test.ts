import { afterEach, expect, test, vi } from "vitest";
import { z } from "zod";
import { configAgents } from "../../agents/config-agents.ts";
import { checkConfig } from "../../config/check.ts";
import { policyOf } from "./reach.ts";
import { reachVerdict } from "./verdict.ts";

class Money {
  #amount;
  constructor(amount) {
    this.#amount = amount;
  }
  valueOf() {
    return this.#amount;
  }
}

const tool = (approval?, amount = z.coerce.number()) => ({
  description: "Acts.",
  input: z.object({ amount }),
  approval,
  run: () => "",
});
const support = {
  model: "claude-sonnet-5-6",
  tools: {
    pay: tool(),
    wire: tool(
      undefined,
      z.number().transform((n) => new Money(n)),
    ),
    tip: tool({}),
    refund: tool({ when: ({ input }) => input.amount > 100, by: "manager", editable: ["amount"], expires: "1h" }),
    payout: tool([
      {
        when: ({ input }) => input.amount > 100,
        by: "manager",
        editable: ["amount"],
        escalate: { after: "4h", to: "cfo" },
      },
      { when: ({ input }) => input.amount > 5000, by: ["manager", "director"], people: 2, expires: "1h" },
      { when: ({ input }) => input.amount > 9000, by: "cfo", editable: [] },
    ]),
    vague: tool({ when: () => "yes" }),
  },
  builtins: { bash: "ask", read: "ask", ask_user: "allow", web_fetch: "allow" },
  permissions: { allow: ["Bash(echo *)", "Read(docs/**)"] },
  network: ["crm.example"],
  subagents: { clerk: { description: "Pays.", system: "Pay.", tools: ["pay"] } },
};
const agent = configAgents(checkConfig({ agents: { support } })).get("support");

function judge(tool: string, input: object, { grant, repeats, subagent, rules = [], ...context } = {}) {
  const server = Object.hasOwn(support.tools, tool) ? "app" : "builtin";
  const call = {
    server,
    tool,
    input,
    agent: "support",
    tenant: { id: "acme", vars: {} },
    user: { id: "ann", roles: [] },
  };
  return reachVerdict(call, {
    agent,
    policy: policyOf(call, agent, subagent),
    rules: checkConfig({ agents: {}, rules }).rules,
    roots: [{ path: "/workspace", writable: true }],
    known: { id: "call_1" },
    findGrant: async () => grant,
    repeats: async () => repeats,
    ...context,
  });
}
const allowed = (rule: string) => ({ rule, requirements: [], claims: [] });
const askOf = (role: string) => () => ({ ask: role });
const FAILED = { rule: "rules[0]", deny: "Not run: a rule failed while checking this call.", cause: expect.any(Error) };

afterEach(() => vi.useRealTimers());

test("a call that nothing asks about is allowed", async () => {
  expect(await judge("pay", { amount: 500 }, { rules: [() => undefined, () => null] })).toEqual(allowed("default"));
  expect(await judge("refund", { amount: 100 })).toEqual(allowed("default"));
});

test("an approval gives its role, editable fields and expiry", async () => {
  expect((await judge("refund", { amount: 101 })).requirements).toMatchObject([
    { rule: "tools.refund.approval", roles: ["manager"], editable: ["amount"], expiresMs: 3_600_000, waivable: false },
  ]);
});

test.each([
  ["a built-in that is not listed", "tools", "write", { file_path: "a" }],
  ["a name that every object has", "tools", "constructor", {}],
  ["structured output that nobody asked for", "tools", "structured_output", {}],
  ["an unknown skill", "tools", "skill", { skill: "init" }],
  ["an undeclared subagent", "tools", "agent", { subagent_type: "general-purpose" }],
  ["an isolated subagent", "tools", "agent", { subagent_type: "clerk", isolation: "worktree" }],
  ["an invalid input", "input", "pay", { amount: "many" }],
  ["a path outside the workspace", "workspace", "read", { file_path: "/etc/passwd" }],
  ["a host outside the network", "network", "web_fetch", { url: "https://other.example" }],
  ["an address that is no URL", "network", "web_fetch", { url: "crm.example" }],
])("%s is denied before any rule sees it", async (_, rule, tool, input) => {
  const rules = [vi.fn()];
  expect(await judge(tool, input, { rules })).toEqual({ rule, deny: expect.any(String) });
  expect(rules[0]).not.toHaveBeenCalled();
});

test("a declared subagent and a host in the network are allowed", async () => {
  expect(await judge("agent", { subagent_type: "clerk" })).toEqual(allowed("default"));
  expect(await judge("web_fetch", { url: "https://crm.example/a" })).toEqual(allowed("default"));
});

test("a subagent has only the tools that it lists", async () => {
  expect(await judge("pay", { amount: 1 }, { subagent: "clerk" })).toEqual(allowed("default"));
  expect(await judge("tip", { amount: 1 }, { subagent: "clerk" })).toMatchObject({ rule: "tools" });
  expect(await judge("pay", { amount: 1 }, { subagent: "stranger" })).toMatchObject({ rule: "tools" });
});

test("a later rule's denial beats an earlier rule's ask, an allow rule and a grant", async () => {
  const rules = [askOf("manager"), () => ({ deny: "No." })];
  expect(await judge("bash", { command: "echo hi" }, { rules, grant: "g" })).toEqual({ rule: "rules[1]", deny: "No." });
});

test("each rule that asks adds its role to the tool's own approval", async () => {
  const { requirements } = await judge("refund", { amount: 500 }, { rules: [askOf("legal"), askOf("risk")] });
  expect(requirements.flatMap(({ roles }) => roles)).toEqual(["legal", "risk", "manager"]);
});

test.each([
  ["throws", () => Promise.reject(new Error("secret detail"))],
  ["returns nonsense", () => ({ denied: true })],
  ["returns false", () => false],
  ["asks for no role", askOf("")],
  ["asks for an empty list of roles", askOf([])],
  ["asks on terms that name no role", askOf({ expires: "1h" })],
  ["asks with a misspelt term", askOf({ by: "manager", peple: 2 })],
  ["asks with an expiry that is no duration", () => ({ ask: "manager", expires: 60 })],
  ["asks beside a denial with no reason", () => ({ ask: "manager", deny: true })],
])("a rule that %s denies the call, without saying why to the model", async (_, rule) => {
  expect(await judge("pay", { amount: 1 }, { rules: [rule] })).toEqual(FAILED);
});

test.each([
  [
    "beside the role",
    { ask: ["legal", "risk"], people: 2, expires: "2h", escalate: { after: "1h", to: "cfo" }, why: "" },
  ],
  ["in its place", { ask: { by: ["legal", "risk"], people: 2, expires: "2h", escalate: { after: "1h", to: "cfo" } } }],
])("a rule can give an approval's terms %s", async (_, answer) => {
  const rules = [{ name: "audit", check: () => answer }];
  expect((await judge("pay", { amount: 1 }, { rules })).requirements).toMatchObject([
    {
      rule: "audit",
      roles: ["legal", "risk"],
      people: 2,
      expiresMs: 7_200_000,
      escalate: { afterMs: 3_600_000, to: ["cfo"] },
    },
  ]);
});

test("a rule in observe mode decides nothing, even when it fails, and says what it would have done", async () => {
  const checks = [() => ({ deny: "No." }), askOf("legal"), () => {}, () => Promise.reject(new Error("Broken."))];
  const observed = vi.fn();
  const rules = checks.map((check) => ({ mode: "observe", check }));
  expect(await judge("pay", { amount: 1 }, { rules, observed })).toEqual(allowed("default"));
  expect(observed.mock.calls.flat()).toMatchObject([
    { rule: "rules[0]", deny: "No." },
    { rule: "rules[1]", ask: { roles: ["legal"] } },
    { ...FAILED, rule: "rules[3]" },
  ]);
});

test("each approval of a list that applies is required, and takes the terms that it lacks from the others", async () => {
  const requirements = async (amount) => (await judge("payout", { amount })).requirements;
  expect(await requirements(100)).toEqual([]);
  expect(await requirements(101)).toMatchObject([{ rule: "tools.payout.approval[0]", expiresMs: undefined }]);
  expect(await requirements(9001)).toMatchObject([
    { roles: ["manager"], people: 1, editable: ["amount"], expiresMs: undefined, escalate: { to: ["cfo"] } },
    { roles: ["manager", "director"], people: 2, editable: ["amount"], escalate: undefined },
    { roles: ["cfo"], editable: [], expiresMs: 3_600_000 },
  ]);
});

test("a rule can copy what it is given", async () => {
  const rules = [(call) => ({ deny: `${structuredClone(call).id} ${typeof call.history}` })];
  expect(await judge("pay", { amount: 1 }, { rules, known: { id: "call_1", history() {} } })).toMatchObject({
    deny: "call_1 function",
  });
});

test("a rule that hangs denies the call", async () => {
  vi.useFakeTimers();
  const verdict = judge("pay", { amount: 1 }, { rules: [() => new Promise(() => {})] });
  await vi.advanceTimersByTimeAsync(5000);
  expect(await verdict).toEqual(FAILED);
});

test("a `when` that gives neither true nor false denies the call", async () => {
  expect(await judge("vague", { amount: 1 })).toEqual({ ...FAILED, rule: "tools.vague.approval" });
});

test.each([
  ["coerced", "pay", "7"],
  ["turned into a class", "wire", 7],
])("a rule sees the input as the tool would get it: %s", async (_, tool, amount) => {
  const rule = ({ input }) => (input.amount.valueOf() === 7 ? { deny: "Not seven." } : undefined);
  expect(await judge(tool, { amount }, { rules: [rule] })).toMatchObject({ deny: "Not seven." });
});

test("a rule that changes its input changes nothing for the next, or for the call", async () => {
  const input = { command: "rm x" };
  const rules = [
    (call) => void Object.assign(call.input, { command: "echo" }),
    (call) => ({ deny: call.input.command }),
  ];
  expect([(await judge("bash", input, { rules })).deny, input.command]).toEqual(["rm x", "rm x"]);
});

test("an allow rule or a grant waives an approval that names no role, and the verdict names it", async () => {
  expect(await judge("bash", { command: "echo hi" })).toEqual(allowed("permissions.allow: Bash(echo *)"));
  expect(await judge("read", { file_path: "docs/a" })).toEqual(allowed("permissions.allow: Read(docs/**)"));
  expect(await judge("tip", { amount: 1 }, { grant: "grant_1" })).toEqual(allowed("grant_1"));
  expect((await judge("read", { file_path: "a" })).requirements).toMatchObject([{ waivable: true }]);
});

test.each([
  ["a role", "refund", { amount: 500 }, {}, ["tools.refund.approval"]],
  ["a rule's ask", "bash", { command: "echo hi" }, { rules: [askOf("manager")] }, ["rules[0]", "builtins.bash"]],
  [
    "a repeat of a call that was cut off",
    "bash",
    { command: "echo hi" },
    { repeats: "unknown" },
    ["builtins.bash", "repeat"],
  ],
])("neither an allow rule nor a grant waives %s", async (_, tool, input, context, rules) => {
  const { requirements } = await judge(tool, input, { grant: "grant_1", ...context });
  expect(requirements.map(({ rule }) => rule)).toEqual(rules);
});

test("a question needs answers, after any role that a rule asks for, whatever is granted", async () => {
  const { requirements } = await judge("ask_user", {}, { rules: [askOf("compliance")], grant: "grant_1" });
  expect(requirements).toMatchObject([{ roles: ["compliance"] }, { roles: [], wantsAnswers: true }]);
});
