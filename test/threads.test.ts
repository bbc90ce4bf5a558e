import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, beforeEach, expect, test, vi } from "vitest";
import { z } from "zod";
import { defineTool } from "../src/index.ts";
import { Lease } from "../src/sessions/dispatch/lease.ts";
import { toTurn } from "../src/testing/turn.ts";
import { confirm, defer, inProcess, message, openSession, say, until } from "./support/index.ts";
import { delegate, follow, plan, threadsOf, typesOf } from "./support/threads.ts";

let aborted = 0;
const tool = (more) => defineTool({ description: "Acts.", input: z.object({}), run: () => "did it", ...more });
const hangs = (_, { signal }) => new Promise((resolve) => signal.addEventListener("abort", () => resolve(++aborted)));
const agent = {
  model: "claude-sonnet-5-6",
  tools: {
    free: tool(),
    asks: tool({ approval: {} }),
    escalates: tool({ approval: { by: "manager" } }),
    hangs: tool({ run: hangs }),
  },
  builtins: { bash: "allow" },
  subagents: {
    clerk: {
      description: "Files.",
      system: "File.",
      tools: ["free", "asks", "escalates", "hangs", "bash"],
      model: "claude-haiku-4-5",
    },
  },
};
const [free, asks] = [[["free", {}]], [["asks", {}]]];

let server;
let client;
let threads;
beforeAll(async () => {
  server = await inProcess({ agents: { agent } });
  ({ client } = await server.as({ user: "ann" }));
  ({ threads } = client.beta.sessions);
});
beforeEach(() => {
  server.model.script(follow);
  server.model.requests.length = 0;
});

async function begin(...calls) {
  const session = await openSession(client, "agent");
  await session.post(message(plan("boss", calls)));
  return { ...session, at: { session_id: session.id } };
}
const interrupt = (session_thread_id) => ({ type: "user.interrupt", session_thread_id });
const told = () => server.model.requests.findLast(({ kind }) => kind === "main").results;

test("each subagent has a thread with its own events and usage, and the session's stream tells of its work", async () => {
  const session = await openSession(client, "agent");
  const at = { session_id: session.id };
  expect((await threads.list(session.id)).data).toMatchObject([{ parent_thread_id: null, agent: { id: "agent" } }]);
  const events = await say(client, session.id, plan("boss", [delegate("clerk", "gannet", free)]));

  const [primary, child] = await threadsOf(client, session.id);
  expect(events.filter(({ type }) => /thread|tool_use|agent.message/.test(type))).toMatchObject([
    { type: "agent.tool_use", name: "agent" },
    { type: "session.thread_created", session_thread_id: child.id, agent_name: "clerk" },
    { type: "agent.thread_message_sent", to_session_thread_id: child.id, content: [{ text: plan("gannet", free) }] },
    { type: "session.thread_status_running", session_thread_id: child.id },
    { type: "agent.mcp_tool_use", name: "free", subagent: "clerk" },
    { type: "agent.thread_message_received", from_agent_name: "clerk", content: [{ text: "gannet is done." }] },
    { type: "session.thread_status_idle", stop_reason: { type: "end_turn" } },
    { type: "agent.message" },
  ]);
  expect(toTurn(events).text).toBe("boss is done.");
  expect(primary.events).toEqual(await session.events());
  expect(child.events.filter(({ type }) => !type.startsWith("span."))).toMatchObject([
    { type: "agent.thread_message_received", from_session_thread_id: primary.id },
    ...["session.thread_status_running", "agent.mcp_tool_use", "agent.mcp_tool_result"].map((type) => ({ type })),
    { type: "agent.message", content: [{ text: "gannet is done." }] },
    { type: "agent.thread_message_sent", to_session_thread_id: primary.id },
    { type: "session.thread_status_idle" },
  ]);

  const used = (of) =>
    server.model.requests.reduce((sum, { kind, usage }) => sum + (kind === of) * usage.input_tokens, 0);
  expect([primary.usage.input_tokens, child.usage.input_tokens]).toEqual([used("main"), used("subagent")]);
  expect(await client.beta.sessions.retrieve(session.id)).toMatchObject({
    usage: { input_tokens: used("main") + used("subagent") },
    last_outcome: "answered",
  });
  expect(await threads.retrieve(child.id, at)).toMatchObject({
    parent_thread_id: primary.id,
    status: "idle",
    agent: { name: "clerk", model: { id: "claude-haiku-4-5" } },
  });
  expect(child.stats.active_seconds).toBeGreaterThan(0);

  const paged = [];
  for await (const { id } of threads.list(session.id, { limit: 1 })) paged.push(id);
  expect(paged).toEqual([primary.id, child.id]);
  const fork = await client.post(`/v1/sessions/${session.id}/fork`, { body: {} });
  expect(await threadsOf(client, fork.id)).toMatchObject([
    { id: primary.id },
    { id: child.id, events: child.events, usage: { input_tokens: 0 } },
  ]);

  const stranger = (await server.as({ user: "bob" })).client.beta.sessions.threads;
  await expect(stranger.events.list(child.id, at)).rejects.toMatchObject({ status: 404 });
  const other = await openSession(client, "agent");
  await expect(threads.retrieve(child.id, { session_id: other.id })).rejects.toMatchObject({ status: 404 });
});

test("a request for approval is cross-posted, and a thread's text streams only to its own readers", async () => {
  const session = await begin(delegate("clerk", "a", asks));
  const [id] = await session.waiting();
  const { session_thread_id } = await session.nth("agent.mcp_tool_use");
  expect(await session.nth("session.thread_status_idle")).toMatchObject({
    session_thread_id,
    stop_reason: { type: "requires_action", event_ids: [id] },
  });
  const event_deltas = ["agent.message"];
  const onSession = await session.watch({ event_deltas });
  const stream = await threads.events.stream(session_thread_id, { ...session.at, event_deltas });
  defer(() => stream.controller.abort());
  expect((await session.post(confirm(id, "allow", { session_thread_id }))).data).toMatchObject([{ session_thread_id }]);

  const onThread = [];
  for await (const event of stream) if (onThread.push(event) && event.type === "session.thread_status_idle") break;
  await until(() => onSession.some(({ type }) => type === "session.status_idle"));
  const previewed = (events) => events.map(({ delta }) => delta?.content.text ?? "").join("");
  expect([previewed(onThread), previewed(onSession)]).toEqual(["a is done.", "boss is done."]);
  expect(typesOf(onThread).filter((type) => type.startsWith("session."))).toEqual([
    "session.thread_status_running",
    "session.thread_status_idle",
  ]);
  expect((await threadsOf(client, session.id))[1].events.find((event) => event.id === id)).not.toHaveProperty(
    "session_thread_id",
  );
});

test("an interrupt that names a thread stops only that one, and an idle thread can be archived", async () => {
  const session = await begin(
    delegate("clerk", "a", [["hangs", {}]]),
    delegate("clerk", "b", asks),
    delegate("clerk", "c", asks),
    delegate("clerk", "d", [["bash", { command: "sleep 600" }]]),
  );
  await session.nth("agent.tool_use", 5);
  await session.nth("agent.mcp_tool_use", 3);
  await session.nth("session.thread_status_idle", 2);
  const [primary, ...children] = await threadsOf(client, session.id);
  const [a, b, c, d] = children.toSorted((x, y) =>
    x.events[0].content[0].text.localeCompare(y.events[0].content[0].text),
  );
  const listed = async (status) => (await threads.list(session.id, { statuses: [status] })).data.map(({ id }) => id);
  expect((await listed("running")).toSorted()).toEqual([primary.id, a.id, d.id].toSorted());
  await expect(threads.archive(a.id, session.at)).rejects.toThrow(/is running.*user\.interrupt/);
  await expect(threads.archive(primary.id, session.at)).rejects.toThrow(/Archive the session/);

  expect(await threads.archive(b.id, session.at)).toMatchObject({
    status: "terminated",
    archived_at: expect.any(String),
  });
  await expect(session.post(interrupt(b.id))).rejects.toMatchObject({ status: 400 });
  await expect(session.post(interrupt("sthr_0"))).rejects.toThrow(/no such thread/);
  await session.post(interrupt(a.id), interrupt(d.id));
  const waiting = await session.waiting();
  expect([waiting, aborted]).toEqual([c.events.at(-1).stop_reason.event_ids, 1]);
  await session.post(confirm(waiting[0]));
  await session.nth("session.status_idle", 2);

  expect(told()).toMatchObject([
    { isError: true },
    { isError: true },
    { text: expect.stringContaining("c is done.") },
    { isError: true },
  ]);
  expect(told()[0].text).toContain("hangs {}: The outcome of this call is unknown");
  expect(await session.events("agent.thread_message_received")).toMatchObject([{ from_session_thread_id: c.id }]);
  expect(await listed("terminated")).toEqual([b.id]);
  expect(await session.events("session.status_rescheduled")).toEqual([]);
  expect(server.model.requests.filter(({ prompt }) => /^[abd]:/.test(prompt))).toHaveLength(3);
});

test("an approver reads a thread's events but not its agent, and an interrupt of the session ends its task", async () => {
  const session = await begin(delegate("clerk", "a", free, [["escalates", {}]]));
  const [id] = await session.waiting();
  const { session_thread_id } = await session.nth("session.thread_created");
  const approver = (await server.as({ user: "mia", roles: ["manager"] })).client.beta.sessions.threads;
  expect((await approver.events.list(session_thread_id, session.at)).data).not.toEqual([]);
  await expect(approver.list(session.id)).rejects.toMatchObject({ status: 404 });
  await expect(approver.retrieve(session_thread_id, session.at)).rejects.toMatchObject({ status: 404 });

  await session.post(interrupt(null));
  await session.nth("session.status_idle", 2);
  expect((await threadsOf(client, session.id))[1].events.at(-1).stop_reason).toEqual({ type: "end_turn" });
  expect(await client.get(`/v1/approvals/${id}`)).toMatchObject({ status: "cancelled" });
  expect((await session.nth("agent.tool_result")).content[0].text).toMatch(
    /cut off.*free {}: did it.*escalates {}: This call did not run/s,
  );
});

function slowDown(method: "commit" | "write") {
  const real = Lease.prototype[method];
  const slow = vi.spyOn(Lease.prototype, method).mockImplementation(async function (...args) {
    const result = await real.apply(this, args);
    await sleep(250);
    return result;
  });
  defer(() => slow.mockRestore());
}

test("on a slow database a report is stored before the step that answers it, so that a crash between them cannot lose it", async () => {
  slowDown("commit");
  const { id } = await openSession(client, "agent");
  const events = await say(client, id, plan("boss", [delegate("clerk", "tern")]));
  expect(typesOf(events).filter((type) => /message_received|agent.message/.test(type))).toEqual([
    "agent.thread_message_received",
    "agent.message",
  ]);
});

test("on a slow database a thread whose model fails goes idle only after that request has ended", async () => {
  slowDown("write");
  server.model.script((request) => (request.kind === "main" ? follow(request) : { error: { status: 401 } }));
  const { id } = await openSession(client, "agent");
  await say(client, id, plan("boss", [delegate("clerk", "tern")]));
  const [, thread] = await threadsOf(client, id);
  expect(thread.events.slice(-2)).toMatchObject([
    { type: "span.model_request_end", is_error: true },
    { type: "session.thread_status_idle", stop_reason: { type: "retries_exhausted" } },
  ]);
});
