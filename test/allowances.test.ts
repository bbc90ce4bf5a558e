import { beforeAll, beforeEach, expect, test } from "vitest";
import { commandAs } from "./support/command.ts";
import { tablesHolding } from "./support/everything-stored.ts";
import { decide, faultsIn, order, query, say, toTurn, until } from "./support/index.ts";
import { openTill, payer, statusOf } from "./support/till.ts";

const paid = [];
const tool = payer(paid);
const daily = { name: "daily", sum: "amount", per: "user", within: "24h", max: 500 };
let arrivals = [];
/** Holds three calls until each has been found to fit. */
const together = ({ input }) =>
  input.order === "race" && arrivals.length < 3
    ? new Promise((go) => arrivals.push(() => go(false)) === 3 && arrivals.map((arrived) => arrived()))
    : false;

let server;
beforeAll(async () => {
  server = await openTill({
    pay: tool({ allowances: [daily], approval: { when: together }, timeout: "500ms" }),
    refund: tool({
      allowances: [{ ...daily, over: { by: "manager" } }],
      approval: [{ when: together }, { when: ({ input }) => input.amount > 300, by: "manager", editable: ["amount"] }],
    }),
    wire: tool({ allowances: [daily], approval: { by: "manager", editable: ["amount"] } }),
    tip: tool({ allowances: [{ sum: "amount", per: "session", max: ({ tenant }) => Number(tenant.vars.tips) }] }),
    resend: tool({
      allowances: [
        { per: ({ input }) => input.order, max: 1 },
        { per: "tenant", max: 2 },
      ],
    }),
    viaBank: tool({
      allowances: [daily],
      effect: "idempotent",
      run: async (input, call) => (await call.credential("https://bank.test")) && paid.push(input),
    }),
    quote: tool({ allowances: [daily], effect: "none", timeout: "100ms" }),
    stoppable: tool({
      allowances: [daily],
      run: (_, { signal }) =>
        new Promise((_, fail) => paid.push(signal.addEventListener("abort", () => fail(new Error("Stopped."))))),
    }),
  });
});
beforeEach(() => {
  paid.length = 0;
  arrivals = [];
});

const amounts = () => paid.map(({ amount }) => amount);
const ran = (calls) => calls.map(({ isError }) => !isError);
const used = async ({ list }) => (await list("allowances")).map((total) => `${total.name} ${total.key} ${total.used}`);

test("a refund split into ten stops at the limit, across tools, and each user and tenant has their own", async () => {
  const [shop, other] = [await server.shop(), await server.shop()];
  const calls = await (await shop.open()).run(...Array.from({ length: 10 }, () => ["pay", { amount: 100 }]));
  expect(amounts()).toEqual([100, 100, 100, 100, 100]);
  expect(calls[5].result).toBe("Not run. This call goes over the allowance daily: 500 of 500 is used in the last 24h.");
  expect(ran(await (await shop.open()).run(["wire", { amount: 0.01 }]))).toEqual([false]);
  await (await shop.open(await shop.as("bob"))).run(["pay", { amount: 1 }]);
  await (await other.open()).run(["pay", { amount: 2 }]);

  expect([await used(shop), await used(other)]).toEqual([["daily ann 500", "daily bob 1"], ["daily ann 2"]]);
  expect(await shop.list("allowances", { key: "bob" })).toMatchObject([{ per: "user", within: "24h", max: "500" }]);
  expect(await statusOf(shop.ann.get("/v1/allowances"))).toBe(403);
  expect((await shop.list("audit", { action: "call.judged" }))[5]).toMatchObject({
    verdict: "deny",
    rule: "tools.pay.allowances[0]",
  });
  const { out } = await commandAs(server.url, shop.admin.apiKey)("allowances --name daily");
  expect(out).toMatch(/daily +user +ann +500 +500 +24h/);
});

test.each(["pay", "refund"])(
  "of three tabs that each found room for %s, one runs, and the others fall back",
  async (name) => {
    const shop = await server.shop();
    const tabs = await Promise.all([1, 2, 3].map(() => shop.open()));
    const turns = await Promise.all(tabs.map((tab) => tab.turn([name, { amount: 300, order: "race" }])));
    expect([amounts(), await used(shop)]).toEqual([[300], ["daily ann 300"]]);
    const waiting = await shop.list("approvals", { status: "pending" });
    if (name === "pay") return expect(turns.filter(({ calls }) => /300 of 500/.test(calls[0].result))).toHaveLength(2);

    expect(waiting).toMatchObject(
      [1, 2].map(() => ({ roles: ["manager"], allowances: [{ used: "300", max: "500" }] })),
    );
    await decide(await shop.as("max", "manager"), waiting[0].id);
    await until(() => paid.length === 2);
    expect(await shop.admin.get(`/v1/approvals/${waiting[1].id}`)).toMatchObject({
      reason: expect.stringContaining("daily: 600 of 500 is used in the last 24h."),
    });
  },
);

test("an approval that was given while the call still fitted does not take it over the limit", async () => {
  const shop = await server.shop();
  const max = await shop.as("max", "manager");
  const { session, id } = await shop.park(["refund", { amount: 400 }]);
  await (await shop.open()).run(["pay", { amount: 200 }]);
  expect(await decide(max, id)).toMatchObject({ allowances: [] });

  const [again] = await session.waiting(2);
  expect(amounts()).toEqual([200]);
  expect(await decide(max, again)).toMatchObject({ rule: "tools.refund.allowances[0]", allowances: [{ used: "200" }] });
  await session.nth("session.status_idle", 3);
  expect(await used(shop)).toEqual(["daily ann 600"]);

  // One card shows both reasons, and one signature meets both.
  const both = await shop.park(["refund", { amount: 400 }]);
  await decide(max, both.id);
  await both.session.nth("agent.message");
  expect(amounts()).toEqual([200, 400, 400]);
});

test("the edited amount counts, and an edit that could not run is refused while the approval stays open", async () => {
  const shop = await server.shop();
  const max = await shop.as("max", "manager");
  const { session, id } = await shop.park(["wire", { amount: 400 }]);
  expect(await used(shop)).toEqual([]);
  const edit = (amount) => decide(max, id, { result: "allow", input: { amount } });
  await expect(edit(501)).rejects.toThrow(/^400 .*denied by tools.wire.allowances\[0\].*0 of 500/);
  await expect(edit(-5)).rejects.toThrow(/^400 .*not negative/);
  await edit(120.5);
  await session.nth("agent.message");
  expect([amounts(), await used(shop)]).toEqual([[120.5], ["daily ann 120.5"]]);
});

test("decimals add exactly, a bad amount denies, and deleting or forking a session forgets nothing", async () => {
  const shop = await server.shop({ tips: "0.3" });
  const first = await shop.open();
  const tips = (...list) => list.map((amount) => ["tip", { amount }]);
  expect(ran(await first.run(...tips(0.1, -1, "ten", undefined, 0.1), ["pay", { amount: 500 }]))).toEqual([
    true,
    false,
    false,
    false,
    true,
    true,
  ]);
  const { id } = await shop.ann.post(`/v1/sessions/${first.id}/fork`);
  await shop.ann.beta.sessions.delete(first.id);
  const { calls } = toTurn(await say(shop.ann, id, order(...tips(0.1, 1e-9), ["pay", { amount: 1 }]).content[0].text));
  expect(ran(calls)).toEqual([true, false, false]);
  expect(await used(shop)).toEqual([`tip.amount.session ${first.id} 0.3`, "daily ann 500"]);
  expect(ran(await (await shop.open()).run(...tips(0.3)))).toEqual([true]);
});

test("a call takes from all of its allowances or from none, and a key is the same however it is typed", async () => {
  const shop = await server.shop();
  const calls = await (await shop.open()).run(
    ...["A-1", " a-1", undefined, "B-2", "C-3"].map((order) => ["resend", { order }]),
  );
  expect(ran(calls)).toEqual([true, false, false, true, false]);
  expect((await used(shop)).sort()).toEqual([
    "resend.calls.key a-1 1",
    "resend.calls.key b-2 1",
    `resend.calls.tenant ${shop.tenant} 2`,
  ]);
});

test("a failure gives its amount back, and an unknown outcome keeps it until an admin says what happened", async () => {
  const shop = await server.shop();
  const session = await shop.open();
  const [lost, landed] = [200, 300].map((amount) => ["pay", { amount, does: "hang" }]);
  await session.run(["pay", { amount: 500, does: "throw" }], lost, landed);
  expect(await used(shop)).toEqual(["daily ann 500"]);
  const open = await shop.list("unknown_calls", { status: "open" });
  expect(open).toMatchObject(paid.map(({ id, amount }) => ({ id, user: "ann", tool: "pay", input: { amount } })));

  expect(open[0].started_at).toBe((await shop.list("audit", { action: "call.started" }))[1].at);

  const resolve = (client, { id }, body) => client.post(`/v1/unknown_calls/${id}`, { body });
  expect(await statusOf(resolve(shop.ann, open[0], { outcome: "failed" }))).toBe(403);
  const command = await commandAs(
    server.url,
    shop.admin.apiKey,
  )(["unknown-calls", "resolve", open[0].id, "--outcome", "failed", "--note", "Not at the bank."]);
  expect(command).toMatchObject({ code: 0, out: `Recorded that ${open[0].id} failed.\n` });
  await resolve(shop.admin, open[1], { outcome: "succeeded" });
  await expect(resolve(shop.admin, open[1], { outcome: "failed" })).rejects.toThrow(/^409 .*ada has already recorded/);
  expect([await used(shop), await shop.list("unknown_calls", { status: "open" })]).toEqual([["daily ann 300"], []]);
  expect(await shop.list("audit", { action: "call.resolved" })).toMatchObject([
    { actor: "ada", user: "ann", outcome: "failed", message: "Not at the bank.", input: { amount: 200 } },
    { outcome: "succeeded" },
  ]);

  // The one that failed may be made again unasked. The one that had its effect may not.
  await session.run(lost);
  expect(amounts()).toEqual([200, 300, 200]);
  const told = JSON.stringify(server.model.requests.at(-1).messages);
  expect(told.match(/An administrator has checked: it (failed|succeeded)|Not at the bank/g)).toHaveLength(3);
  expect(faultsIn(server.model.requests.filter(({ messages }) => JSON.stringify(messages).includes("throw")))).toEqual(
    [],
  );
  await query(
    server.databaseUrl,
    "update tenantry.allowance_uses set at = at - interval '24h 1s'; update tenantry.allowance_totals set since = since - interval '24h 1s'",
  );
  expect(await used(shop)).toEqual(["daily ann 0"]);
  await session.turn(landed);
  expect(await shop.list("approvals")).toMatchObject([
    { rule: "repeat", reason: expect.stringContaining("had its effect") },
  ]);
});

test("a call that stops for a credential holds nothing while it waits, and must fit again when it goes on", async () => {
  const shop = await server.shop();
  const { session } = await shop.park(["viaBank", { amount: 500 }]);
  expect(await used(shop)).toEqual(["daily ann 0"]);
  // A tool that only reads keeps its amount too, if it runs out of time.
  await (await shop.open()).run(["quote", { amount: 1, does: "hang" }]);
  await shop.ann.beta.vaults.credentials.create("me", {
    auth: { type: "static_bearer", mcp_server_url: "https://bank.test", token: "token" },
  });
  await session.nth("agent.message");
  expect([amounts(), (await session.events("agent.mcp_tool_result")).at(-1).content[0].text]).toEqual([
    [1],
    expect.stringContaining("1 of 500"),
  ]);
});

test("a live process is told of a resolved call in its next turn", async () => {
  const shop = await server.shop();
  const session = await shop.open();
  await session.post(order(["stoppable", { amount: 50 }]));
  await until(() => paid.length === 1);
  await session.post({ type: "user.interrupt" });
  await session.nth("session.status_idle");
  // It threw, but only because it was told to stop.
  const [call] = await shop.list("unknown_calls");
  expect([call.tool, await used(shop)]).toEqual(["stoppable", ["daily ann 50"]]);
  await say(shop.ann, session.id, "Hello");
  await shop.admin.post(`/v1/unknown_calls/${call.id}`, { body: { outcome: "succeeded" } });
  await say(shop.ann, session.id, "Any news?");
  expect(JSON.stringify(server.model.requests.at(-1).messages.at(-1))).toContain("succeeded and had its effect");
});

test("an erasure takes a user's name out of totals, unknown calls and signatures, and leaves what they used", async () => {
  const shop = await server.shop();
  const [gone, signer] = [await shop.as("zq7gone"), await shop.as("zq7signer", "manager", "admin")];
  await (await shop.open(gone)).run(
    ["resend", { order: "zq7@example.org" }],
    ["pay", { amount: 5, does: "hang", order: "zq7" }],
  );
  const { session, id } = await shop.park(["wire", { amount: 1 }]);
  await decide(signer, id);
  await session.nth("agent.message");
  const [unknown] = await shop.list("unknown_calls");
  await signer.post(`/v1/unknown_calls/${unknown.id}`, {
    body: { outcome: "succeeded", note: "zq7" },
    headers: { "idempotency-key": "k" },
  });
  await shop.admin.post(`/v1/tenants/${shop.tenant}/users/zq7gone/suspension`);
  const holding = () => tablesHolding((statement) => query(server.databaseUrl, statement), "zq7");
  expect(await holding()).toEqual(
    expect.arrayContaining(["allowance_totals", "approvals", "suspensions", "unknown_calls"]),
  );
  expect(await shop.admin.get(`/v1/tenants/${shop.tenant}/users/zq7gone/export`)).toMatchObject({
    allowances: [{ name: "daily", used: "5" }],
    unknown_calls: [{ id: unknown.id, input: { order: "zq7" } }],
    suspensions: [{}],
  });

  for (const user of ["zq7gone", "zq7signer"]) await shop.admin.delete(`/v1/tenants/${shop.tenant}/users/${user}`);
  expect(await holding()).toEqual([]);
  expect(await shop.admin.get("/v1/audit/verify")).toMatchObject({ ok: true });
  expect((await shop.list("audit", { action: "call.started", tool: "wire" }))[0].approved_by).toEqual([
    expect.stringMatching(/^erased_/),
  ]);
  expect(ran(await (await shop.open()).run(["resend", { order: "zq7@example.org" }]))).toEqual([false]);
});
