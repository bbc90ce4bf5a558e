import { beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { checkConfig } from "../src/config/check.ts";
import { say, toTurn } from "../src/testing/turn.ts";
import { calls, isNotice, openHelpDesk } from "./support/help-desk.ts";
import { connect, databases, faultsIn, query, until } from "./support/index.ts";
import { loopbackServer } from "./support/loopback.ts";
import { conversation, decide, message } from "./support/session.ts";
import { statusOf } from "./support/till.ts";

describe.each(databases)("on %s", () => {
  let desk;
  let blocked = false;
  beforeAll(async () => {
    const rules = [({ tool }) => (blocked && tool === "refund" ? { deny: "Refunds are frozen." } : undefined)];
    const subagents = { clerk: { description: "Refunds.", system: "You refund.", tools: ["refund"] } };
    desk = await openHelpDesk({ rules, privateHosts: ["127.0.0.1"], agent: { subagents } });
  });

  /** A session whose turn has ended with this call waiting. */
  async function waiting(shop, call, client = shop.ann, params = {}) {
    const session = await shop.open(client, params);
    const events = await say(client, session.id, calls(call));
    const use = events.find(({ evaluated_permission }) => evaluated_permission === "ask");
    const told = async (n = 1) => {
      await until(async () => (await session.texts()).filter((text) => text === "Noted.").length >= n);
      return shop.requests().filter(({ prompt }) => isNotice(prompt))[n - 1].prompt;
    };
    return { session, events, id: use?.id, use, told };
  }

  async function takeOnlySlot(shop) {
    const body = { limits: { concurrent_turns: 1 } };
    await connect(desk.url, desk.operatorKey).post(`/v1/tenants/${shop.tenant}`, { body });
    const other = await shop.open();
    await other.post(message("slow"));
    await until(() => shop.requests().at(-1).prompt === "slow");
    return other;
  }

  test("an outcome is still told if the message that it was to come with is erased", async () => {
    const shop = await desk.shop();
    const { session, id, told } = await waiting(shop, ["refund", { amount: 300 }]);
    await say(shop.ann, session.id, calls(["credit", { amount: 1 }]));
    const bea = await shop.as("bea", "admin");
    await bea.beta.sessions.events.send(session.id, { events: [message("From Bea")] });
    await decide(shop.mia, id);
    await until(() => shop.paid().length === 1);
    // Bea's message is then next, but cannot begin.
    const other = await takeOnlySlot(shop);
    await session.post({ type: "user.interrupt" });
    await session.nth("session.status_idle", 3);
    await shop.admin.delete(`/v1/tenants/${shop.tenant}/users/bea`);
    await session.nth("session.notice", 1);
    await other.post({ type: "user.interrupt" });
    expect(await told()).toMatch(/refund .* has now run/);
  });

  test("a session answers while its call runs, even after a wait for a slot, and is not archived meanwhile", async () => {
    const shop = await desk.shop();
    const { session, id, told } = await waiting(shop, ["refund", { does: "wait" }]);
    const other = await takeOnlySlot(shop);
    await decide(shop.mia, id);
    await until(() => shop.paid().length === 1);
    await session.post(message("Any news?"));
    const row = async () =>
      (await query(desk.databaseUrl, `select queued_at from tenantry.sessions where id = '${session.id}'`))[0];
    await until(async () => (await row()).queued_at);
    await other.post({ type: "user.interrupt" });
    await until(async () => (await session.texts()).includes("You said: Any news?"));
    expect(await session.events("agent.mcp_tool_result")).toEqual([]);
    await expect(shop.ann.beta.sessions.archive(session.id)).rejects.toThrow(/409.*runs a call in the background/);
    shop.paid()[0].finish();
    expect(await told()).toContain("Paid.");
  });

  test("the chat goes on while a call waits, and the agent tells the customer once it has run", async () => {
    const shop = await desk.shop();
    const { session, events, id, use, told } = await waiting(shop, ["refund", { amount: 300 }]);
    expect(use).toMatchObject({ background: true, roles: ["manager"] });
    expect(toTurn(events)).toMatchObject({ stopReason: "end_turn", text: "Done.", calls: [{ tool: "refund" }] });
    expect(shop.requests().at(-1).results).toMatchObject([
      { isError: false, text: expect.stringMatching(/has not run. It waits for approval by the role manager/) },
    ]);
    expect(toTurn(await say(shop.ann, session.id, "Any news?")).text).toBe("You said: Any news?");

    const again = toTurn(await say(shop.ann, session.id, calls(["refund", { amount: 300 }])));
    expect(again.calls[0].result).toMatch(/Not asked for again: the same call .* still waits/);
    expect(await shop.list("approvals")).toMatchObject([{ id, status: "pending", wait: "background" }]);

    await session.post(message("slow"));
    await until(() => shop.requests().at(-1).prompt === "slow");
    await session.post({ type: "user.interrupt" });
    await session.nth("session.status_idle", 4);
    expect(shop.paid()).toEqual([]);

    await decide(shop.mia, id);
    expect((await shop.ann.beta.sessions.retrieve(session.id)).status).toBe("running");
    expect(await told()).toMatch(/Your call of refund .* has now run. Its result: "Paid."/);
    expect(shop.paid()).toMatchObject([{ amount: 300, approvedBy: ["mia"], user: { id: "ann" } }]);
    const results = (await session.events("agent.mcp_tool_result")).filter((event) => event.mcp_tool_use_id === id);
    expect(results).toMatchObject([{ is_error: false, content: [{ text: "Paid." }] }]);
    const audited = (await shop.list("audit")).filter((record) => record.call_id === shop.paid()[0].id);
    expect(audited.map(({ action }) => action).join(" ")).toBe(
      "call.judged approval.requested approval.decided call.judged call.started call.finished",
    );
    expect(faultsIn(shop.requests().filter(({ prompt }) => prompt !== "slow"))).toEqual([]);
  });

  test.each([
    [
      "a denial",
      (shop, id) => decide(shop.mia, id, { result: "deny", deny_message: "Too late." }),
      /denied, and has not run.*Too late/,
      [],
    ],
    [
      "an edit",
      (shop, id) => decide(shop.mia, id, { result: "allow", input: { amount: 20 } }),
      /has now run. An approver edited it. Its input became: {"amount":20}/,
      [20],
    ],
    [
      "a withdrawal",
      (shop, id) => shop.ann.post(`/v1/approvals/${id}/withdraw`),
      /cancelled, and has not run.*withdrawn/,
      [],
    ],
  ])("%s reaches the agent unasked", async (_, act, said, amounts) => {
    const shop = await desk.shop();
    const { id, told } = await waiting(shop, ["refund", { amount: 300 }]);
    expect(await statusOf(shop.mia.post(`/v1/approvals/${id}/withdraw`))).toBe(403);
    await act(shop, id);
    expect(await told()).toMatch(said);
    expect(shop.paid().map(({ amount }) => amount)).toEqual(amounts);
    expect(await statusOf(decide(shop.mia, id))).toBe(409);
  });

  test("a webhook is told that it waits, and a test of the user's own can decide it", async () => {
    const shop = await desk.shop();
    const { url, requests } = await loopbackServer((_, response) => response.end());
    await shop.admin.beta.organization.webhooks.create({ url, enabled_events: ["session.requires_action"] });
    const session = await (await desk.as({ tenant: shop.tenant, user: "bea" })).session("desk");
    await session.send(calls(["refund", { amount: 1 }]));
    await session.send("Any news?");
    expect(JSON.parse((await until(() => requests[0])).body).data.event_ids).toEqual([
      (await shop.list("approvals"))[0].id,
    ]);
    const turn = await session.decide({ result: "allow" }, { client: shop.mia });
    expect(turn).toMatchObject({ text: "Noted.", calls: [{ tool: "refund", result: "Paid." }] });
  });

  test("an expiry reaches the agent unasked", async () => {
    const { told } = await waiting(await desk.shop(), ["lapse", {}]);
    expect(await told()).toMatch(/denied, and has not run.*expired/);
  });

  test("the agent withdraws a request when the customer says so, and may then make it anew", async () => {
    const shop = await desk.shop();
    const { session } = await waiting(shop, ["refund", { amount: 1 }]);
    const [id] = /call_\w+/.exec(shop.requests().at(-1).results[0].text);
    const turn = toTurn(
      await say(shop.ann, session.id, calls(["withdraw_request", { id }], ["refund", { amount: 1 }])),
    );
    expect(turn.calls[0].result).toMatch(/^Withdrawn/);
    expect((await shop.list("approvals")).map(({ status }) => status)).toEqual(["cancelled", "pending"]);
    expect(await session.events("session.notice")).toEqual([]);
    expect((await shop.list("audit")).find(({ action }) => action === "approval.withdrawn").actor).toBe("ann");
  });

  test("a call is judged again when it is allowed, and stays in the background for a second approval", async () => {
    const shop = await desk.shop();
    const frozen = await waiting(shop, ["refund", { amount: 1 }]);
    blocked = true;
    await decide(shop.mia, frozen.id);
    expect(await frozen.told()).toMatch(/Refunds are frozen/);
    blocked = false;

    const { session, id } = await waiting(shop, ["wire", { amount: 2 }]);
    await decide(shop.mia, id);
    await session.nth("session.status_idle", 2);
    const [second] = await shop.list("approvals", { status: "pending" });
    expect(second).toMatchObject({ roles: ["director"], wait: "background" });
    expect((await shop.ann.beta.sessions.retrieve(session.id)).status).toBe("idle");
    await decide(await shop.as("dan", "director"), second.id);
    await session.nth("session.status_idle", 3);
    expect(shop.paid()).toMatchObject([{ amount: 2, approvedBy: ["mia", "dan"] }]);
  });

  test("it runs while a later turn waits for someone else, and the model hears of it after that turn", async () => {
    const shop = await desk.shop();
    const { session, id, told } = await waiting(shop, ["refund", { amount: 1 }]);
    await session.post(message(calls(["credit", { amount: 2 }])));
    const [credit] = await session.waiting(2);
    await decide(shop.mia, id);
    await session.nth("session.notice");
    expect(shop.paid()).toMatchObject([{ amount: 1 }]);
    expect((await shop.ann.beta.sessions.retrieve(session.id)).status).toBe("idle");
    await decide(shop.mia, credit);
    expect(await told()).toMatch(/has now run/);
    expect(faultsIn(shop.requests())).toEqual([]);
  });

  test("a subagent's call waits with no process, and the main agent hears how it ends", async () => {
    const shop = await desk.shop();
    const prompt = calls(["refund", { amount: 5 }]);
    const { events, id, told } = await waiting(shop, [
      "Agent",
      { subagent_type: "clerk", description: "Refund", prompt },
    ]);
    expect(toTurn(events).stopReason).toBe("end_turn");
    expect(await shop.list("approvals")).toMatchObject([{ subagent: "clerk", expires_at: null }]);
    await decide(shop.mia, id);
    expect(await told()).toMatch(/has now run/);
  });

  test("a session with a call that waits is not forked, and archiving it or erasing who asked cancels the call", async () => {
    const shop = await desk.shop();
    const first = await waiting(shop, ["refund", { amount: 1 }]);
    expect(await statusOf(shop.ann.post(`/v1/sessions/${first.session.id}/fork`))).toBe(409);
    await shop.ann.beta.sessions.archive(first.session.id);
    const [theirs, bea] = [await shop.open(), await shop.as("bea", "admin")];
    await say(bea, theirs.id, calls(["refund", { amount: 2 }]));
    await shop.admin.delete(`/v1/tenants/${shop.tenant}/users/bea`);
    await until(async () => (await shop.list("approvals", { status: "cancelled" })).length === 2);
    await say(shop.ann, theirs.id, "Well?");
    expect(conversation(shop.requests().at(-1)).at(-2)).toMatch(/cancelled, and has not run/);
    expect(shop.paid()).toEqual([]);
  });

  test("with async_tools, approvals and a client's calls all wait that way, and each idle event lists them", async () => {
    const shop = await desk.shop();
    const async_tools = { type: "enabled" };
    const session = await shop.open(shop.admin, { async_tools });
    expect((await shop.admin.beta.sessions.retrieve(session.id)).async_tools).toEqual(async_tools);
    const events = await say(shop.admin, session.id, calls(["confirm", { amount: 1 }], ["locate", {}]));
    const ids = events.filter(({ type }) => type.endsWith("tool_use")).map(({ id }) => id);
    expect(toTurn(events).text).toBe("Done.");
    expect(events.at(-1).stop_reason).toEqual({ type: "requires_action", event_ids: ids });
    const asked = await say(shop.admin, session.id, "Hello?");
    expect([toTurn(asked).text, asked.at(-1).stop_reason.event_ids]).toEqual(["You said: Hello?", ids]);

    await session.post({
      type: "user.custom_tool_result",
      custom_tool_use_id: ids[1],
      content: [{ type: "text", text: "Oslo" }],
    });
    expect(await session.waiting(3)).toEqual([ids[0]]);
    expect(shop.requests().at(-1).prompt).toMatch(/locate .* "Oslo"/);
    await session.post({ type: "user.tool_confirmation", tool_use_id: ids[0], result: "allow" });
    expect((await session.nth("session.status_idle", 4)).stop_reason).toEqual({ type: "end_turn" });
    expect(shop.paid()).toHaveLength(1);

    const initial_events = [message("Hello")];
    const { deployments } = shop.admin.beta;
    const made = await deployments.create({
      name: "d",
      agent: "desk",
      environment_id: "default",
      initial_events,
      async_tools,
    });
    expect((await deployments.update(made.id, { name: "e" })).async_tools).toEqual(async_tools);
    expect((await shop.admin.beta.sessions.retrieve((await deployments.run(made.id)).session_id)).async_tools).toEqual(
      async_tools,
    );
  });

  test("call.show reaches clients and never the model", async () => {
    const shop = await desk.shop();
    const events = await say(shop.ann, (await shop.open()).id, calls(["order", { id: "A-1" }]));
    const use = events.find(({ type }) => type === "agent.mcp_tool_use");
    expect(events.filter(({ type }) => type === "agent.tool_display")).toMatchObject([
      { tool_use_id: use.id, value: { id: "A-1", card: "only for the page" } },
    ]);
    expect(JSON.stringify(shop.requests())).not.toContain("only for the page");
  });

  test("a stream that opens during an answer gets the text so far, and an answer that is stopped stays", async () => {
    const shop = await desk.shop();
    const session = await shop.open();
    const deltas = { event_deltas: ["agent.message"] };
    const textIn = (seen) => seen.map(({ delta }) => delta?.content.text ?? "").join("");
    const early = await session.watch(deltas);
    await session.post(message("slow"));
    await until(() => textIn(early).includes("a time"));
    const late = await session.watch(deltas);
    await until(() => textIn(late).length > 50);
    await session.post({ type: "user.interrupt" });
    const stopped = await session.nth("agent.message");
    expect(stopped).toMatchObject({
      stopped: true,
      content: [{ text: expect.stringMatching(/^Once upon (a time )+$/) }],
    });
    for (const seen of [early, late]) {
      await until(() => seen.some(({ id }) => id === stopped.id));
      expect(textIn(seen)).toBe(stopped.content[0].text);
    }
    await session.nth("session.status_idle");
    await say(shop.ann, session.id, "Go on");
    expect(JSON.stringify(shop.requests().at(-1).messages)).toMatch(
      /Your answer was stopped, after the user had seen: ."Once upon/,
    );
  });
});

test("a built-in cannot be told to wait in the background, nor a client's tool be given a run", () => {
  const check = (more) => () => checkConfig({ agents: { a: { model: "m", ...more } } });
  expect(check({ builtins: { write: { wait: "background" } } })).toThrow(
    /builtins.write cannot wait in the background/,
  );
  const tool = { description: "d", input: z.object({}), client: true, run() {} };
  expect(check({ tools: { tool } })).toThrow(/is run by the client/);
});
