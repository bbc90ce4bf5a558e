import { beforeAll, beforeEach, expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../src/index.ts";
import { confirm, conversation, decide, inProcess, message, obey, openSession, order, until } from "./support/index.ts";
import { statusOf } from "./support/till.ts";

let ran = [];
const tool = (name, more) =>
  defineTool({
    description: name,
    input: z.object({ amount: z.number().positive(), note: z.string().optional() }),
    run: (input) => `${name} ${ran.push([name, input.amount]) && input.amount}`,
    ...more,
  });

const config = {
  sandbox: "none",
  rules: [
    ({ input }) =>
      input.amount > 10_000
        ? { deny: "Over the hard limit." }
        : input.amount > 5000
          ? { ask: "compliance" }
          : undefined,
  ],
  agents: {
    agent: {
      model: "claude-sonnet-5-6",
      tools: {
        refund: tool("refund", { approval: { by: "manager", editable: ["amount"] } }),
        email: tool("email", { approval: { editable: ["amount"] } }),
        hurry: tool("hurry", { approval: { expires: "300ms" } }),
        peek: tool("peek", { effect: "none", approval: {} }),
        free: tool("free", { effect: "none" }),
      },
      builtins: { bash: { editable: ["command"] } },
      permissions: { deny: ["Bash(rm *)"] },
      subagents: { clerk: { description: "Refunds.", system: "You refund.", tools: ["refund"] } },
    },
  },
};

let server;
let ann;
let max;
let bob;
let admin;
beforeAll(async () => {
  server = await inProcess(config);
  const as = async (user, ...roles) => (await server.as({ user, roles })).client;
  [ann, max, bob, admin] = [
    await as("ann", "manager"),
    await as("max", "manager"),
    await as("bob"),
    await as("root", "admin"),
  ];
});
beforeEach(() => {
  ran = [];
  server.model.script(obey);
});

async function ask(...calls) {
  const session = await openSession(ann, "agent");
  await session.post(order(...calls));
  const ids = await session.waiting();
  return { session, ids, id: ids[0] };
}
const refund = ["refund", { amount: 500 }];
const send = (client, session, ...events) => client.beta.sessions.events.send(session.id, { events });
const lastResult = () => server.model.requests.at(-1).results.at(-1);

test("the session's user confirms a call through the official client, and it runs in the same turn", async () => {
  const { session, id } = await ask(["email", { amount: 1 }]);
  expect(await session.nth("agent.mcp_tool_use")).toMatchObject({ id, name: "email", evaluated_permission: "ask" });
  expect((await ann.beta.sessions.retrieve(session.id)).status).toBe("idle");
  expect(ran).toEqual([]);

  await session.post(confirm(id));
  await session.nth("session.status_idle", 2);
  expect(ran).toEqual([["email", 1]]);
  expect(await session.nth("user.tool_confirmation")).toMatchObject({ actor: "ann", tool_use_id: id });
  expect(await session.events("agent.mcp_tool_result")).toMatchObject([{ mcp_tool_use_id: id, is_error: false }]);
});

test("an approval by a role excludes the requester and everyone without the role, on both routes", async () => {
  const { session, id } = await ask(refund);
  const stranger = (await server.as({ tenant: "other", user: "max", roles: ["manager", "admin"] })).client;
  const attempts = [ann, admin, bob, stranger].flatMap((client) => [
    decide(client, id),
    send(client, session, confirm(id)),
  ]);
  expect(await Promise.all(attempts.map(statusOf))).toEqual([403, 403, 403, 403, 403, 404, 404, 404]);
  const inbox = async (client) => (await client.get(`/v1/approvals?status=pending&session_id=${session.id}`)).data;
  expect([await inbox(ann), await inbox(bob), await inbox(stranger)]).toEqual([[], [], []]);
  expect(await inbox(max)).toMatchObject([
    {
      id,
      tool: "refund",
      input: { amount: 500 },
      requested_by: "ann",
      by: "manager",
      editable: ["amount"],
      expires_at: null,
    },
  ]);
  expect(ran).toEqual([]);

  await send(max, session, confirm(id));
  await session.nth("session.status_idle", 2);
  expect(ran).toEqual([["refund", 500]]);
});

test("an edit with a number that would be rounded is refused on both routes, and other bodies may hold one", async () => {
  const { session, id } = await ask(refund);
  const post = (client, path, body, number) =>
    client.post(path, {
      body: Buffer.from(JSON.stringify(body).replace('"NUMBER"', number)),
      headers: { "content-type": "application/json" },
    });
  const edit = { result: "allow", input: { amount: "NUMBER" } };
  for (const number of ["1234567890123456789", "0.1234567890123456789", "1e999"]) {
    const refusal = new RegExp(`^400 .*${number}.*as a string`);
    await expect(post(max, `/v1/approvals/${id}`, edit, number)).rejects.toThrow(refusal);
    await expect(
      post(max, `/v1/sessions/${session.id}/events`, { events: [confirm(id, "allow", edit)] }, number),
    ).rejects.toThrow(refusal);
  }
  const hidden = `${"[".repeat(100_000)}${"]".repeat(100_000)}, "amount": 1`;
  await expect(post(max, `/v1/approvals/${id}`, edit, hidden)).rejects.toThrow(/^400 .*too deeply/);

  await post(max, `/v1/approvals/${id}`, edit, "1200.50");
  await session.nth("session.status_idle", 2);
  expect(ran).toEqual([["refund", 1200.5]]);

  const input_schema = { type: "object", properties: { n: { type: "integer", maximum: "NUMBER" } } };
  const tools = [{ type: "custom", name: "count", description: "Counts.", input_schema }];
  const agent = { name: "Counter", model: "claude-sonnet-5-6", tools };
  expect(await post(admin, "/v1/agents", agent, "9223372036854775807")).toMatchObject({ name: "Counter" });
});

test("an approver reads the session only while it waits on them, and can do nothing else there", async () => {
  const { session, id } = await ask(refund);
  expect((await max.beta.sessions.events.list(session.id)).data[0].type).toBe("user.message");
  const stream = await max.beta.sessions.events.stream(session.id);
  const others = [
    send(max, session, message("Hi")),
    send(max, session, { type: "user.interrupt" }),
    max.beta.sessions.delete(session.id),
  ];
  expect(await Promise.all(others.map(statusOf))).toEqual([403, 403, 404]);

  await decide(max, id);
  const seen = [];
  for await (const event of stream) seen.push(event.type);
  expect(seen).not.toContain("agent.message");
  expect(await statusOf(max.beta.sessions.events.list(session.id))).toBe(404);
  await session.nth("session.status_idle", 2);
});

test("a denial's message reaches the model, and with interrupt the turn ends there", async () => {
  const first = await ask(refund);
  await decide(max, first.id, { result: "deny", deny_message: "Offer a voucher." });
  await first.session.nth("session.status_idle", 2);
  expect(lastResult()).toMatchObject({ isError: true, text: expect.stringContaining("Offer a voucher.") });

  const second = await ask(refund);
  const before = server.model.requests.length;
  await decide(max, second.id, { result: "deny", deny_message: "Stop now.", interrupt: true });
  await second.session.nth("session.status_idle", 2);
  expect(server.model.requests.length).toBe(before);
  await second.session.post(message("Why?"));
  await second.session.nth("session.status_idle", 3);
  expect(conversation(server.model.requests.at(-1)).join()).toContain("Stop now.");
  expect(ran).toEqual([]);
});

test("an edit that is not allowed or not valid is refused and changes nothing; a good one runs and the model is told", async () => {
  const { session, id } = await ask(refund);
  await expect(decide(max, id, { result: "allow", input: { note: "x" } })).rejects.toThrow(
    /400.*input\.note.*Edit only amount/,
  );
  await expect(decide(max, id, { result: "allow", input: { amount: -1 } })).rejects.toThrow(/400.*invalid/);
  await expect(decide(max, id, { result: "allow", remember: "tool" })).rejects.toThrow(/400.*cannot be remembered/);

  expect(await decide(max, id, { result: "allow", input: { amount: 300 } })).toMatchObject({
    status: "allowed",
    decided_by: "max",
  });
  await session.nth("session.status_idle", 2);
  expect(ran).toEqual([["refund", 300]]);
  expect(lastResult().text).toMatch(/edited.*"amount":300/);

  const { data } = await admin.get(`/v1/audit?session_id=${session.id}&order=asc`);
  expect(data).toMatchObject([
    { action: "call.judged", verdict: "ask", rule: "tools.refund.approval", actor: "ann", input: { amount: 500 } },
    { action: "approval.requested", approval_id: id, role: "manager" },
    {
      action: "approval.decided",
      result: "allow",
      actor: "max",
      input: { amount: 300 },
      original_input: { amount: 500 },
    },
    { action: "call.judged", verdict: "allow", approval_id: id },
    { action: "call.started", input: { amount: 300 }, original_input: { amount: 500 } },
    { action: "call.finished", outcome: "succeeded" },
  ]);
});

test("an edit that a rule denies is refused and uses nothing up, and one can need another role", async () => {
  const over = await ask(refund);
  await expect(decide(max, over.id, { result: "allow", input: { amount: 99_999 } })).rejects.toThrow(
    /^400 .*Over the hard limit/,
  );
  expect(await max.get(`/v1/approvals/${over.id}`)).toMatchObject({
    status: "pending",
    input: { amount: 500 },
    decisions: [],
  });

  const large = await ask(["email", { amount: 1 }]);
  await decide(ann, large.id, { result: "allow", input: { amount: 6000 } });
  const [second] = await large.session.waiting(2);
  expect(ran).toEqual([]);
  expect(await statusOf(decide(max, second))).toBe(403);
  await decide((await server.as({ user: "cora", roles: ["compliance"] })).client, second);
  await large.session.nth("session.status_idle", 3);
  expect(ran).toEqual([["email", 6000]]);
});

test("an edited shell command runs as edited, unless a deny rule covers it", async () => {
  const fine = await ask(["bash", { command: "echo one" }]);
  await decide(ann, fine.id, { result: "allow", input: { command: "echo two" } });
  await fine.session.nth("session.status_idle", 2);
  expect(lastResult().text).toMatch(/^two/);
  expect(JSON.stringify(server.model.requests.at(-1).messages)).toContain("An approver edited this call");

  const banned = await ask(["bash", { command: "echo one" }]);
  const edit = (command) => decide(ann, banned.id, { result: "allow", input: { command } });
  await expect(edit("rm -f x")).rejects.toThrow(/^400 .*Bash\(rm \*\)/);
  // Only the agent's process can tell that this one is covered too.
  await edit("echo one && rm -f x");
  await banned.session.nth("session.status_idle", 2);
  expect(lastResult()).toMatchObject({ isError: true, text: expect.stringContaining("denied") });
});

test("an approval expires into a denial", async () => {
  const session = await openSession(ann, "agent");
  await session.post(order(["hurry", { amount: 1 }]));
  await session.nth("agent.message");
  const { id } = await session.nth("agent.mcp_tool_use");
  expect(lastResult().text).toContain("expired");
  await expect(decide(ann, id)).rejects.toThrow(/409.*expired/);
  expect(ran).toEqual([]);
});

test("a message sent during the wait waits its turn, and an interrupt cancels the approval but not the message", async () => {
  const { session, id } = await ask(refund);
  await session.post(message("Any news?"));
  expect((await ann.beta.sessions.retrieve(session.id)).status).toBe("idle");
  await session.post({ type: "user.interrupt" });
  await expect(decide(max, id)).rejects.toThrow(/409.*cancelled/);

  await session.nth("session.status_idle", 3);
  expect(server.model.requests.at(-1).prompt).toBe("Any news?");
  expect(ran).toEqual([]);
});

test("calls made side by side wait together, and the rest are announced again after each decision", async () => {
  const session = await openSession(ann, "agent");
  await session.post(order(["peek", { amount: 1 }], ["free", { amount: 2 }], ["peek", { amount: 3 }]));
  const waitingNow = async () => (await session.events()).at(-1).stop_reason?.event_ids ?? [];
  await until(async () => (await waitingNow()).length === 2);
  const [first, second] = await waitingNow();
  await session.post(confirm(first));
  await until(async () => (await waitingNow()).join() === second);
  await session.post(confirm(second));
  await session.nth("agent.message");
  expect(ran.map(([, amount]) => amount).toSorted()).toEqual([1, 2, 3]);
});

test("a subagent's call passes the same gate, and its approval names the subagent", async () => {
  server.model.script(({ kind, results }) => {
    if (results.length > 0) return "Done.";
    const input = { subagent_type: "clerk", description: "Refund", prompt: "Refund it." };
    return { calls: [kind === "main" ? { tool: "Agent", input } : { tool: "refund", input: { amount: 500 } }] };
  });
  const { session, id } = await ask();
  expect(await max.get(`/v1/approvals/${id}`)).toMatchObject({
    subagent: "clerk",
    tool: "refund",
    expires_at: null,
  });
  await decide(max, id);
  await session.nth("session.status_idle", 2);
  expect(ran).toEqual([["refund", 500]]);
  expect(await session.texts()).toEqual(["Done."]);
});

test("archiving or deleting a session cancels what waits in it", async () => {
  const [archived, deleted] = [await ask(refund), await ask(refund)];
  await ann.beta.sessions.archive(archived.session.id);
  await ann.beta.sessions.delete(deleted.session.id);
  expect(await Promise.all([archived, deleted].map(({ id }) => statusOf(decide(max, id))))).toEqual([409, 404]);
  const { data } = await admin.get(`/v1/audit?session_id=${deleted.session.id}&action=approval.cancelled`);
  expect(data).toHaveLength(1);
});

test("a back end that asks for a user cannot approve that call itself", async () => {
  const { client } = await server.as({ user: "backend", roles: ["admin", "manager"] });
  const session = await openSession(client.withOptions({ defaultHeaders: { "tenantry-user": "bob" } }), "agent");
  await session.post(order(refund));
  const [id] = await session.waiting();
  expect(await statusOf(decide(client, id))).toBe(403);
  expect(await decide(max, id, { result: "deny" })).toMatchObject({ requested_by: "bob" });
});
