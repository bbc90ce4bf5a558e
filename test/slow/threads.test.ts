import { beforeAll, beforeEach, expect, test } from "vitest";
import { seeded } from "../crash/random.ts";
import { budget, dollar, prices, usage } from "../support/dollar-model.ts";
import { openChat, reloadChat, textsOf } from "../support/front-ends.ts";
import {
  asleep,
  cliProcesses,
  confirm,
  conversation,
  inProcess,
  isAlive,
  message,
  openSession,
  query,
  say,
  until,
} from "../support/index.ts";
import { loopbackServer } from "../support/loopback.ts";
import { openSleeper } from "../support/sleeper.ts";
import { delegate, faultsInThreads, follow, plan, threadsOf } from "../support/threads.ts";

const model = "claude-sonnet-5-6";
const tool = (approval) => ({ description: "Acts.", input: { type: "object" }, approval, run: () => "did it" });
const paid = [];
const agent = (more) => ({
  model,
  tools: { free: tool(undefined), asks: tool({}), pay: { ...tool(undefined), run: ({ to }) => paid.push(to) } },
  builtins: { bash: "allow", ask_user: "allow" },
  subagents: { helper: { description: "Helps.", system: "Help.", tools: ["free", "asks", "pay", "bash", "ask_user"] } },
  sleepAfter: "0s",
  ...more,
});
const [free, asks] = [[["free", {}]], [["asks", {}]]];

let server;
let client;
beforeAll(async () => {
  const agents = {
    agent: agent(),
    costly: agent({ model: dollar }),
    staffed: agent({ handoff: { to: "admin" } }),
    twin: { model, members: ["twin"], sleepAfter: "0s" },
  };
  server = await inProcess({ prices, agents, privateHosts: ["127.0.0.1"] });
  ({ client } = await server.as({ roles: ["admin"] }));
});
beforeEach(() => {
  server.model.script(follow);
  server.model.requests.length = 0;
});

async function begin(calls, agentId = "agent", params = {}) {
  const session = await openSleeper(server, client, agentId, params);
  return { ...session, first: await session.wake(message(plan("boss", calls))) };
}
const inThreads = () => server.model.requests.filter(({ kind }) => kind === "subagent");

test("a subagent's client tool waits with no process, and is cross-posted with its thread", async () => {
  const tools = [{ type: "custom", name: "lookup", description: "Looks up.", input_schema: { type: "object" } }];
  const session = await openSession(client, { type: "agent_with_overrides", id: "twin", tools });
  await session.post(message(plan("boss", [delegate("twin", "a", [["lookup", {}]])])));
  const [custom_tool_use_id] = await session.waiting();
  const [, thread] = await threadsOf(client, session.id);
  expect(thread).toMatchObject({ status: "idle", agent: { type: "agent", id: "twin" } });
  expect(await session.nth("agent.custom_tool_use")).toMatchObject({ session_thread_id: thread.id });

  await asleep(server.databaseUrl, session.id);
  await session.post({ type: "user.custom_tool_result", custom_tool_use_id, content: [{ type: "text", text: "42" }] });
  await session.nth("session.status_idle", 2);
  expect(inThreads().map(({ results }) => results.map(({ text }) => text))).toEqual([[], ["42"]]);
  expect(faultsInThreads(server.model.requests)).toEqual([]);
});

test("the CLI lets no subagent ask a question, so none can wait on one", async () => {
  const session = await begin([delegate("helper", "a")]);
  expect(session.first).toEqual({ type: "end_turn" });
  expect(server.model.requests.slice(0, 2).map(({ tools }) => tools.includes("AskUserQuestion"))).toEqual([
    true,
    false,
  ]);
});

test("a thread that waits with no process can be interrupted, and its agent is told what it had done", async () => {
  const session = await begin([delegate("helper", "a", free, asks)]);
  const { session_thread_id } = await session.nth("session.thread_created");
  expect(await session.wake({ type: "user.interrupt", session_thread_id })).toEqual({ type: "end_turn" });
  expect(server.model.requests.at(-1).results[0].text).toMatch(/free {}: did it.*asks {}: This call did not run/s);
  expect(await client.beta.sessions.retrieve(session.id)).toMatchObject({ last_outcome: "answered" });
  expect(inThreads()).toHaveLength(2);
});

test("a thread that was stopped in the middle of a batch hears what became of each call, in a fork of a fork too", async () => {
  const session = await begin([delegate("helper", "a", [...free, ...asks, ...free])]);
  const { session_thread_id } = await session.nth("session.thread_created");
  await session.wake({ type: "user.interrupt", session_thread_id });
  const fork = ({ id }) => client.post(`/v1/sessions/${id}/fork`, { body: {} });
  const [tool, input] = delegate("helper", "b");
  for (const { id } of [await fork(await fork(session)), session]) {
    await say(client, id, plan("again", [[tool, { ...input, description: session_thread_id }]]));
    const notRun = expect.stringContaining("did not run");
    expect(conversation(inThreads().at(-1)).slice(4, 7)).toEqual(["result: did it", notRun, notRun]);
  }
});

test("archiving a session ends the task of a thread that waits", async () => {
  const session = await begin([delegate("helper", "a", asks)]);
  await asleep(server.databaseUrl, session.id);
  await client.beta.sessions.archive(session.id);
  const { data } = await client.get("/v1/audit", { query: { session_id: session.id, action: "call.finished" } });
  expect(data.map(({ tool }) => tool).toSorted()).toEqual(["agent", "asks"]);
});

test("what a subagent said is no answer to the user, who gets one when a person gives the conversation back", async () => {
  server.model.script((request) => (request.kind === "main" ? follow(request) : { text: "Hm.", ...follow(request) }));
  const session = await begin([delegate("helper", "a", asks)], "staffed");
  const staff = (await server.as({ user: "sam", roles: ["admin"] })).client;
  await staff.post(`/v1/sessions/${session.id}/handoff/take`, { body: {} });
  await session.nth("session.status_idle", 2);
  await staff.post(`/v1/sessions/${session.id}/handoff/return`, { body: {} });
  expect(await session.events("session.notice")).toHaveLength(1);
  await session.nth("agent.message");
});

test("two subagents whose process is killed again and again repeat no call, and their conversations only grow", async () => {
  const random = seeded("threads");
  const steps = (name) =>
    [1, 2, 3, 4, 5, 6].map((n) => [
      ["pay", { to: `${name}${n}` }],
      ["pay", { to: `${name}${n}+` }],
    ]);
  let kills = 0;
  server.model.script((request) => {
    // Only after a step has been taken, since five crashes with none between them end the turn.
    if (request.kind === "subagent" && request.results.length > 2 * kills) {
      kills++;
      const doomed = cliProcesses(process.pid);
      setTimeout(() => doomed.filter(isAlive).map((pid) => process.kill(pid, "SIGKILL")), random(150));
    }
    return follow(request);
  });
  const session = await begin(["a", "b"].map((name) => delegate("helper", name, ...steps(name))));

  expect(session.first).toEqual({ type: "end_turn" });
  expect((await session.events("session.thread_status_rescheduled")).length).toBeGreaterThan(2);
  expect(paid.toSorted()).toEqual(
    ["a", "b"].flatMap((name) =>
      steps(name)
        .flat()
        .map(([, { to }]) => to),
    ),
  );
  expect(faultsInThreads(server.model.requests)).toEqual([]);
  expect(await session.events("agent.thread_message_received")).toHaveLength(2);
});

test("a subagent that has spent the budget waits with no process, and goes on when it is raised", async () => {
  server.model.script((request) => {
    const reply = follow(request);
    return { ...(typeof reply === "string" ? { text: reply } : reply), usage };
  });
  const session = await begin([delegate("helper", "a", free, free, free)], "costly", { budget: budget(300) });
  expect((await threadsOf(client, session.id))[1].events.at(-1).stop_reason).toEqual({ type: "budget_reached" });
  await asleep(server.databaseUrl, session.id);
  await client.beta.sessions.update(session.id, { budget: null });
  await session.nth("session.status_idle", 2);
  expect((await threadsOf(client, session.id)).map(({ usage }) => usage.list_cost.amount)).toEqual(["200", "400"]);
  expect(await session.events("agent.mcp_tool_use")).toHaveLength(3);
  expect(faultsInThreads(server.model.requests)).toEqual([]);
});

test.each(["before", "after"])("a subagent that is compacted %s a wait loses nothing of its work", async (when) => {
  const calls = (...tools) => tools.map((name) => ({ tool: name, input: {} }));
  const full = { input_tokens: 990_000 };
  const replies = [
    { calls: calls("free") },
    { calls: calls("free"), usage: when === "before" ? full : undefined },
    { calls: calls("free", "asks"), usage: when === "after" ? full : undefined },
    { calls: calls("asks") },
  ];
  server.model.script((request) => {
    if (request.kind === "compaction") return "<summary>So far.</summary>";
    return request.kind === "main" ? follow(request) : (replies.shift() ?? "Helped.");
  });
  const session = await begin([delegate("helper", "a")]);
  await session.wake(confirm((await session.wake(confirm(session.first.event_ids[0]))).event_ids[0]));

  const { requests } = server.model;
  const summed = requests.filter(({ kind }) => kind === "compaction");
  expect(summed).toHaveLength(1);
  expect(conversation(summed[0]).filter((line) => line === "result: did it")).toHaveLength(when === "before" ? 1 : 4);
  expect(conversation(inThreads().at(-1))[0]).toContain("So far.");
  expect(inThreads().flatMap(({ results }) => results.filter(({ text }) => !text.startsWith("did it")))).toEqual([]);
  // The CLI keeps a last step beside its summary, if it has enough of them.
  expect(faultsInThreads(requests)).toEqual(when === "before" ? [expect.stringContaining("extends no exchange")] : []);
  const compactions = (await threadsOf(client, session.id)).map(
    ({ events }) => events.filter(({ type }) => type === "agent.thread_context_compacted").length,
  );
  expect(compactions).toEqual([0, 1]);
});

test("a subagent whose model fails ends its task, and its agent goes on", async () => {
  server.model.script((request) => (request.kind === "main" ? follow(request) : { error: { status: 401 } }));
  const session = await begin([delegate("helper", "a")]);
  expect(session.first).toEqual({ type: "end_turn" });
  expect((await threadsOf(client, session.id))[1].events.at(-1).stop_reason).toEqual({ type: "retries_exhausted" });
  expect(await session.events("agent.thread_message_received")).toEqual([]);
});

test("a request that a shell makes in a subagent's name is charged to the session, and is no step of the thread", async () => {
  const body = JSON.stringify({ model, max_tokens: 9, messages: [{ role: "user", content: "From the shell" }] });
  const post = (id) =>
    `curl -s --unix-socket "$ANTHROPIC_UNIX_SOCKET" localhost/v1/messages -d '${body}' -o /dev/null ` +
    `-H 'x-claude-code-request-class: subagent' -H "x-claude-code-agent-id: ${id}"`;
  server.model.script((request) => {
    if (request.prompt === "From the shell") return "Forged.";
    if (request.kind === "main" || request.results.length > 0) return follow(request);
    return { calls: [{ tool: "bash", input: { command: `${post(ownId)}; ${post("nobody")}` } }] };
  });
  const ownId = '$(basename "$CLAUDE_CONFIG_DIR"/projects/*/*/subagents/*.meta.json .meta.json | cut -c7-)';
  const session = await begin([delegate("helper", "a")]);

  const [primary, thread] = await threadsOf(client, session.id);
  const used = (requests) => requests.reduce((sum, request) => sum + request.usage.input_tokens, 0);
  const forged = server.model.requests.filter(({ prompt }) => prompt === "From the shell");
  expect(forged).toHaveLength(2);
  expect((await client.beta.sessions.retrieve(session.id)).usage.input_tokens).toBe(used(server.model.requests));
  expect(thread.usage.input_tokens).toBe(used(inThreads()) - used(forged.slice(1)));
  expect(JSON.stringify([primary.events, thread.events, inThreads().at(-1).messages])).not.toContain("Forged.");
});

test("webhooks hear of a thread's start, its idling and its end", async () => {
  const receiver = await loopbackServer((_, response) => response.writeHead(204).end());
  const enabled_events = ["session.thread_created", "session.thread_idled", "session.thread_terminated"];
  const { id, signing_secret: key } = await client.beta.organization.webhooks.create({
    url: receiver.url,
    enabled_events,
  });
  const session = await begin([delegate("helper", "a")]);
  const [, thread] = await threadsOf(client, session.id);
  await client.beta.sessions.threads.archive(thread.id, { session_id: session.id });
  await until(() => receiver.requests.length === 3);
  await client.beta.organization.webhooks.delete(id);
  const heard = receiver.requests.map(({ body, headers }) => client.beta.webhooks.unwrap(body, { headers, key }).data);
  expect(heard.toSorted((a, b) => a.type.localeCompare(b.type))).toMatchObject(
    enabled_events.map((type) => ({ type, id: session.id, session_id: session.id, session_thread_id: thread.id })),
  );
});

test("a chat shows a subagent's calls but not its words, and a search does not find those", async () => {
  server.model.script((request) =>
    request.kind === "subagent" && request.results.length > 0 ? "Gannet." : follow(request),
  );
  const chat = openChat(client, "chat", { agent: "agent" });
  await chat.sendMessage({ text: plan("boss", [delegate("helper", "a", free)]) });
  for (const shown of [chat, await reloadChat(client, "chat", { agent: "agent" })]) {
    expect(textsOf(shown).slice(1)).toEqual(["boss is done."]);
    expect(JSON.stringify(shown.messages)).toContain("did it");
  }
  const found = async (search) => (await client.get("/v1/sessions", { query: { search } })).data.length;
  expect([await found("gannet"), (await found("boss")) > 0]).toEqual([0, true]);
});

test("a session with 1,000 threads is denied another, and can still follow up", async () => {
  const { id } = await openSession(client, "agent");
  const [, task] = delegate("helper", "many");
  const delegated = async (name, description = "Help") => {
    const events = await say(client, id, plan(name, [["agent", { ...task, description }]]));
    return events.find(({ type }) => type === "agent.tool_result").content[0].text;
  };
  await delegated("first");
  const copies = `insert into tenantry.threads (session_id, id, subagent, agent)
    select session_id, id || n, subagent, agent from tenantry.threads, generate_series(1, 998) n where session_id = '${id}'`;
  await query(server.databaseUrl, copies);
  expect(await delegated("last")).toContain("many is done.");
  expect(await delegated("over")).toContain("a session can have 1000 threads");
  const [, thread] = (await client.beta.sessions.threads.list(id)).data;
  expect(await delegated("again", thread.id)).toContain("many is done.");
});
