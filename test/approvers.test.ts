import { beforeAll, beforeEach, expect, test } from "vitest";
import { commandAs } from "./support/command.ts";
import { confirm, decide, order, query, until } from "./support/index.ts";
import { openTill, payer, statusOf } from "./support/till.ts";

const paid = [];
const tool = payer(paid);
const seen = [];

let server;
beforeAll(async () => {
  const tools = {
    payout: tool({
      approval: [
        { when: ({ input }) => input.amount > 100, by: "manager", editable: ["amount"] },
        { when: ({ input }) => input.amount > 5000, by: ["manager", "director"], people: 2 },
      ],
    }),
    contract: tool({ approval: [{ by: "manager" }, { by: "legal" }] }),
    refund: tool({ approval: { by: "manager", escalate: { after: "4h", to: "director" } } }),
    mail: tool({ approval: {} }),
    pay: tool(),
    audit: tool(),
  };
  const rules = [
    {
      name: "hard-limit",
      check: ({ input }) => (input.amount > 10_000 ? { deny: "Over the hard limit." } : undefined),
    },
    ({ input }) =>
      input.order === "odd" ? { ask: "risk", expires: "8h", escalate: { after: "4h", to: ["director"] } } : undefined,
    {
      name: "no-sevens",
      mode: "observe",
      check: ({ input }) => (input.amount === 7 ? { deny: "Not seven." } : undefined),
    },
    async ({ tool: name, input, id, session, history }) => {
      if (name === "audit") seen.push({ id, session, history: await history(JSON.parse(input.order ?? "{}")) });
    },
  ];
  server = await openTill(tools, { rules });
});
beforeEach(() => {
  paid.length = 0;
  seen.length = 0;
});

const large = ["payout", { amount: 6000 }];
const hoursPass = (hours: number, id: string) =>
  query(
    server.databaseUrl,
    `update tenantry.approvals set escalates_at = escalates_at - interval '${hours}h', expires_at = expires_at - interval '${hours}h'
      where id = '${id}'`,
  );

test("two people are two users who did not ask, whatever keys one of them has, and all are named", async () => {
  const { as, park, list } = await server.shop();
  const [ann, max, dee] = [
    await as("ann", "manager"),
    await as("max", "manager", "director"),
    await as("dee", "director"),
  ];
  const { session, id } = await park(large, ann);
  expect(await statusOf(decide(ann, id))).toBe(403);
  const [first, second] = await Promise.allSettled([max, await as("max", "manager")].map((key) => decide(key, id)));
  expect([first.value ?? second.value, (first.reason ?? second.reason).status]).toMatchObject([
    {
      status: "pending",
      roles: ["manager", "director"],
      people: 2,
      decisions: [{ user: "max", result: "allow" }],
      can_decide: false,
    },
    409,
  ]);
  expect(await session.events("session.status_running")).toHaveLength(1);
  expect(paid).toEqual([]);

  await dee.beta.sessions.events.send(session.id, { events: [confirm(id)] });
  await session.nth("agent.message");
  expect(paid[0].approvedBy).toEqual(["max", "dee"]);
  expect(await list("audit", { action: "approval.decided" })).toMatchObject([
    { actor: "max", still_needed: 1 },
    { actor: "dee" },
  ]);
  expect(await list("audit", { action: "call.started" })).toMatchObject([{ approved_by: ["max", "dee"] }]);
});

test("one denial ends it, also by someone who had allowed it", async () => {
  const { as, park } = await server.shop();
  const max = await as("max", "manager");
  const { session, id } = await park(large);
  await decide(max, id);
  expect(await decide(max, id, { result: "deny" })).toMatchObject({
    status: "denied",
    decisions: [{ result: "allow" }, { result: "deny" }],
  });
  await session.nth("agent.message");
  expect([paid, await statusOf(decide(await as("dee", "director"), id))]).toEqual([[], 409]);
});

test("an edit voids the earlier signatures, and nobody signs it unseen", async () => {
  const { as, park, list } = await server.shop();
  const [max, dee, mia] = [await as("max", "manager"), await as("dee", "director"), await as("mia", "manager")];
  const { session, id } = await park(large);
  await decide(max, id);
  await expect(decide(dee, id, { result: "allow", input: { amount: 10_001 } })).rejects.toThrow(
    /^400 .*hard-limit.*Over the hard limit/,
  );
  expect(await max.get(`/v1/approvals/${id}`)).toMatchObject({ revision: 1, decisions: [{ user: "max" }] });
  expect(await decide(dee, id, { result: "allow", input: { amount: 9000 } })).toMatchObject({
    status: "pending",
    input: { amount: 9000 },
    revision: 2,
    decisions: [{ user: "dee", edited: true }],
  });
  await expect(decide(mia, id, { result: "allow", revision: 1 })).rejects.toThrow(/^409 .*has edited this call/);
  await expect(mia.beta.sessions.events.send(session.id, { events: [confirm(id)] })).rejects.toThrow(
    /^409 .*revision, 2/,
  );
  const tenantry = commandAs(server.url, max.apiKey);
  expect(await tenantry(`approvals allow ${id}`)).toMatchObject({
    code: 1,
    err: expect.stringMatching(/9000.*--revision 2/),
  });
  expect(await tenantry(`approvals allow ${id} --revision 2`)).toMatchObject({ code: 0 });

  await session.nth("agent.message");
  expect(paid).toMatchObject([{ amount: 9000, approvedBy: ["dee", "max"] }]);
  expect(server.model.requests.at(-1).results[0].text).toMatch(/edited.*9000/);
  expect((await list("audit", { action: "approval.decided" }))[1]).toMatchObject({
    voided: 1,
    original_input: { amount: 6000 },
  });
});

test.each(["suspended", "erased"])(
  "the signature of someone who has since been %s does not count, and the other's is kept",
  async (fate) => {
    const { as, park, admin, tenant } = await server.shop();
    const { session, id } = await park(large);
    await decide(await as("max", "manager"), id);
    const max = `/v1/tenants/${tenant}/users/max`;
    await (fate === "erased" ? admin.delete(max) : admin.post(`${max}/suspension`));
    await decide(await as("mia", "manager"), id);
    const [again] = await session.waiting(2);
    expect(await decide(await as("dee", "director"), again)).toMatchObject({ status: "allowed" });
    await session.nth("agent.message");
    expect(paid).toMatchObject([{ approvedBy: ["mia", "dee"] }]);
  },
);

test("one person with both roles meets two one-person requirements at once, and both are recorded", async () => {
  const { as, park, list } = await server.shop();
  const { session, id } = await park(["contract", {}]);
  await decide(await as("max", "manager", "legal"), id);
  await session.nth("agent.message");
  const met = [0, 1].map((index) => ({ rule: `tools.contract.approval[${index}]`, by: ["max"] }));
  expect(await list("audit", { action: "call.started" })).toMatchObject([{ approved_by: ["max"], met }]);
});

test("the test server's decide gives a turn that still waits, until enough people have allowed it", async () => {
  const session = await (await server.as({ user: "ann" })).session("till");
  await session.send(order(large).content[0].text);
  const allow = async (user) =>
    (await session.decide({ result: "allow" }, await server.as({ user, roles: ["manager"] }))).stopReason;
  expect([await allow("max"), await allow("mia")]).toEqual(["requires_action", "end_turn"]);
});

test("an approval escalates with no process, and the role that it had keeps it too", async () => {
  const { as, park, list } = await server.shop();
  const [max, dee] = [await as("max", "manager"), await as("dee", "director")];
  const { session, id } = await park(["refund", { amount: 1 }]);
  await until(
    async () =>
      !(await query(server.databaseUrl, `select holder from tenantry.sessions where id = '${session.id}'`))[0].holder,
  );
  expect([await statusOf(decide(dee, id)), (await dee.get("/v1/approvals")).data]).toEqual([403, []]);

  await hoursPass(4, id);
  const [card] = await until(async () => (await dee.get("/v1/approvals")).data.length > 0 && list("approvals"));
  expect(card).toMatchObject({
    status: "pending",
    roles: ["manager", "director"],
    escalates_at: null,
    escalated_at: expect.any(String),
  });
  expect(await max.get(`/v1/approvals/${id}`)).toMatchObject({ can_decide: true });
  expect(await session.events("session.status_running")).toHaveLength(1);
  await decide(dee, id);
  await session.nth("agent.message");
  expect(paid).toMatchObject([{ approvedBy: ["dee"] }]);
  expect(await list("audit", { action: "approval.escalated" })).toMatchObject([
    { approval_id: id, roles: ["manager", "director"] },
  ]);
});

test("an approval that a rule raised escalates, and then expires", async () => {
  const { park, list } = await server.shop();
  const { session, id } = await park(["pay", { order: "odd" }]);
  await hoursPass(4, id);
  await until(async () => (await list("approvals"))[0].roles.includes("director"));
  await hoursPass(4, id);
  await session.nth("agent.message");
  expect([paid, await list("approvals")]).toMatchObject([[], [{ status: "expired", rule: "rules[1]" }]]);
});

test("an admin gives an approval to another role, which still leaves the requester out", async () => {
  const { as, park, admin, list } = await server.shop();
  const [ann, max, cleo] = [await as("ann", "cfo"), await as("max", "manager"), await as("cleo", "cfo")];
  const reassign = (client, id, roles = ["cfo"]) => client.post(`/v1/approvals/${id}/reassign`, { body: { roles } });
  for (const name of ["refund", "mail"]) {
    const { session, id } = await park([name, { amount: 1 }], ann);
    expect([await statusOf(reassign(max, id)), await statusOf(reassign(admin, id, []))]).toEqual([403, 400]);
    await expect(reassign(admin, id, ["CFO"])).rejects.toThrow(/^400 .*No key has the role.*Did you mean/);
    expect(await reassign(admin, id)).toMatchObject({
      by: "cfo",
      roles: ["cfo"],
      reason: expect.stringContaining("It is now with the role cfo."),
    });
    expect(await Promise.all([ann, max, admin].map((client) => statusOf(decide(client, id))))).toEqual([403, 403, 403]);
    expect(await statusOf(decide(cleo, id, { result: "allow", remember: "tool" }))).toBe(name === "mail" ? 403 : 400);
    await decide(cleo, id);
    await session.nth("agent.message");
    expect(await statusOf(reassign(admin, id))).toBe(409);
  }
  expect(paid).toMatchObject([{ approvedBy: ["cleo"] }, { approvedBy: ["cleo"] }]);
  expect((await list("audit", { action: "approval.reassigned" }))[0]).toMatchObject({ actor: "ada", roles: ["cfo"] });
});

test("a rule in observe mode lets the call run, and the audit log says what it would have done", async () => {
  const { open, list } = await server.shop();
  await (await open()).run(["pay", { amount: 7 }], ["pay", { amount: 8 }], ["pay", { amount: 10_001 }]);
  expect(paid).toMatchObject([{ amount: 7, approvedBy: [] }, { amount: 8 }]);
  expect(await list("audit", { action: "rule.observed" })).toMatchObject([
    { rule: "no-sevens", verdict: "deny", reason: "Not seven.", input: { amount: 7 }, call_id: paid[0].id },
  ]);
  expect((await list("audit", { action: "call.judged" })).map(({ rule }) => rule)).toEqual([
    "default",
    "default",
    "hard-limit",
  ]);
});

test("a rule knows the call's id and session, and the history of deleted sessions but not of other tenants", async () => {
  const [{ open, as, ann }, other] = [await server.shop(), await server.shop()];
  await (await other.open()).run(["pay", { amount: 99 }]);
  await (await open(await as("bob"))).run(["pay", { amount: 1 }]);
  const deleted = await open();
  await deleted.run(["pay", { amount: 2 }], ["pay", { amount: 3, does: "throw" }]);
  await ann.beta.sessions.delete(deleted.id);

  const session = await open(ann, { metadata: { ticket: "7" } });
  const filters = [
    { per: "user", tool: "pay" },
    { per: "tenant", tool: "pay", outcome: "succeeded", within: "1h" },
    { per: "tenant", tool: "pay", limit: 1 },
    { per: "user", server: "builtin" },
    { per: "users" },
  ];
  const calls = await session.run(
    ["pay", { amount: 10_004 }],
    ["audit", {}],
    ...filters.map((filter) => ["audit", { order: JSON.stringify(filter) }]),
  );
  expect(seen.map(({ history }) => history.map(({ input, outcome }) => `${input.amount} ${outcome}`))).toEqual([
    ["10004 denied"],
    ["10004 denied", "3 failed", "2 succeeded"],
    ["2 succeeded", "1 succeeded"],
    ["10004 denied"],
    [],
  ]);
  expect(seen[0]).toMatchObject({ id: paid[3].id, session: { id: session.id, metadata: { ticket: "7" } } });
  expect(seen[1].history[2]).toMatchObject({
    id: paid[2].id,
    session: deleted.id,
    user: "ann",
    server: "app",
    at: expect.any(Date),
  });
  expect(calls.at(-1).result).toContain("a rule failed");
});
