import { beforeAll, beforeEach, expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../src/index.ts";
import { confirm, conversation, inProcess, message, say, until } from "./support/index.ts";
import { openSleeper } from "./support/sleeper.ts";
import { delegate, faultsInThreads, follow, plan, threadsOf, typesOf } from "./support/threads.ts";

let ran = [];
const tool = (approval) =>
  defineTool({
    description: "Acts.",
    input: z.object({ n: z.number() }),
    approval,
    run: ({ n }) => ran.push(n) && `did ${n}`,
  });
const tools = ["free", "asks", "bash", "read", "write", "edit"];
const agent = {
  model: "claude-sonnet-5-6",
  tools: { free: tool(undefined), asks: tool({ editable: ["n"] }) },
  builtins: { bash: "allow", read: "allow", write: { editable: ["content"] }, edit: "ask" },
  subagents: {
    helper: { description: "Helps.", system: "Help.", tools },
    older: { description: "Helps.", system: "Help.", tools, model: "claude-haiku-4-5" },
  },
  sleepAfter: "0s",
};

let server;
let client;
beforeAll(async () => {
  server = await inProcess({ agents: { agent } });
  ({ client } = await server.as({ roles: ["admin"] }));
});
beforeEach(() => {
  ran = [];
  server.model.script(follow);
  server.model.requests.length = 0;
});

async function begin(...calls) {
  const session = await openSleeper(server, client, "agent");
  return { ...session, first: await session.wake(message(plan("boss", calls))) };
}
const requestsOf = (name) => server.model.requests.filter(({ prompt }) => prompt.startsWith(`${name}:`));
const thinkingIn = ({ messages }) =>
  messages.flatMap(({ content }) => content).filter(({ type }) => type === "thinking");
const [free, asks] = [(n) => ["free", { n }], (n) => ["asks", { n }]];

test("a subagent waits in the middle of a batch with no process, and goes on as if it had not paused", async () => {
  const session = await begin(delegate("helper", "a", [free(1)], [free(2), asks(3), free(4)], [asks(5)]));
  expect(ran).toEqual([1, 2]);
  expect(await client.get(`/v1/approvals/${session.first.event_ids[0]}`)).toMatchObject({ expires_at: null });
  const second = await session.wake(confirm(session.first.event_ids[0], "allow", { input: { n: 30 } }));
  expect(await session.wake(confirm(second.event_ids[0], "deny"))).toEqual({ type: "end_turn" });

  expect(ran).toEqual([1, 2, 30, 4]);
  expect(faultsInThreads(server.model.requests)).toEqual([]);
  expect(requestsOf("a").map((request) => thinkingIn(request).length)).toEqual([0, 1, 4, 5]);
  expect(conversation(requestsOf("a").at(-1)).slice(1)).toEqual([
    ...["call: free", "result: did 1", "call: free", "call: asks", "call: free"],
    ...["result: did 2", "result: did 30", "result: did 4"],
    ...["call: asks", "result: Not run: the approver denied this call."],
  ]);
  expect(requestsOf("boss").map(({ results }) => results.map(({ text }) => text))).toEqual([
    [],
    [expect.stringContaining("a is done.")],
  ]);
});

test("two subagents wait side by side while a third finishes, and each goes on when it has its answer", async () => {
  server.model.script(async (request) => {
    // The session is not idle while this one is at work.
    if (request.prompt.startsWith("c:"))
      await until(
        async () => (await client.get("/v1/approvals")).data.filter(({ status }) => status === "pending").length === 2,
      );
    return follow(request);
  });
  const session = await begin(
    delegate("helper", "a", [asks(1)], [free(2)]),
    delegate("helper", "b", [asks(3)]),
    delegate("helper", "c", [free(4)]),
  );
  expect(ran).toEqual([4]);
  const named = async (name) =>
    (await threadsOf(client, session.id)).find(({ events }) => events[0].content[0].text.startsWith(`${name}:`));
  const [a, b] = [(await named("a")).events.at(-1), (await named("b")).events.at(-1)];
  expect(session.first.event_ids.toSorted()).toEqual(
    [...a.stop_reason.event_ids, ...b.stop_reason.event_ids].toSorted(),
  );

  expect(await session.wake(confirm(b.stop_reason.event_ids[0]))).toEqual(a.stop_reason);
  expect([ran, (await named("a")).events.at(-1)]).toEqual([[4, 3], a]);
  expect(await session.wake(confirm(a.stop_reason.event_ids[0]))).toEqual({ type: "end_turn" });

  expect(ran).toEqual([4, 3, 1, 2]);
  expect(faultsInThreads(server.model.requests)).toEqual([]);
  expect(["a", "b", "c", "boss"].map((name) => requestsOf(name).length)).toEqual([3, 2, 2, 2]);
  expect(requestsOf("boss")[1].results.map(({ text }) => /(\w) is done/.exec(text)[1])).toEqual(["a", "b", "c"]);
  const told = JSON.stringify(requestsOf("boss")[1].messages).match(/(?<=and the description )\w+/g);
  expect(told.toSorted()).toEqual(
    (await threadsOf(client, session.id))
      .slice(1)
      .map(({ id }) => id)
      .toSorted(),
  );
  expect(typesOf((await named("a")).events)).toEqual([
    ...["agent.thread_message_received", "session.thread_status_running", "agent.mcp_tool_use"],
    ...["session.thread_status_idle", "user.tool_confirmation", "session.thread_status_running"],
    ...["agent.mcp_tool_result", "agent.mcp_tool_use", "agent.mcp_tool_result"],
    ...["agent.message", "agent.thread_message_sent", "session.thread_status_idle"],
  ]);
});

test("an approved change to a file is made, though the subagent read that file in an earlier process", async () => {
  const file_path = "notes.txt";
  const session = await begin(
    delegate(
      "older",
      "a",
      [["bash", { command: "seq 5 > notes.txt; echo one >> notes.txt; seq 3 > other.txt" }]],
      [["read", { file_path }]],
      [["edit", { file_path, old_string: "one", new_string: "two" }]],
      [["read", { file_path: "other.txt" }]],
      [["write", { file_path: "other.txt", content: "y" }]],
      [["bash", { command: "tail -n1 notes.txt; cat other.txt" }]],
    ),
  );
  const second = await session.wake(confirm(session.first.event_ids[0]));
  await session.wake(confirm(second.event_ids[0], "allow", { input: { content: "z" } }));
  expect(requestsOf("a").at(-1).results.slice(-4)).toMatchObject([
    { isError: false },
    { isError: false },
    { isError: false },
    { text: "two\nz" },
  ]);
  expect(faultsInThreads(server.model.requests)).toEqual([]);
});

test("a follow-up goes to a thread with its conversation so far, in a new process and in a fork", async () => {
  const session = await begin(delegate("helper", "a", [free(1)]));
  const [, { id }] = await threadsOf(client, session.id);
  expect(JSON.stringify(requestsOf("boss").at(-1).messages)).toContain(`and the description ${id}`);
  const followUp = (name, ...steps) => {
    const [tool, input] = delegate("helper", name, ...steps);
    return [tool, { ...input, description: id }];
  };
  // Either may come to the thread first.
  const stop = await session.wake(message(plan("again", [followUp("b", [asks(2)]), followUp("b", [asks(2)])])));
  await session.wake(confirm(stop.event_ids[0]));

  expect(conversation(requestsOf("b").at(-1))).toEqual([
    ...[`user: ${plan("a", [free(1)])}`, "call: free", "result: did 1", "assistant: a is done."],
    ...[`user: ${plan("b", [asks(2)])}`, "call: asks", "result: did 2"],
  ]);
  expect(
    requestsOf("again")
      .at(-1)
      .results.filter(({ text }) => /is on another task/.test(text)),
  ).toHaveLength(1);
  expect(await session.events("session.thread_created")).toHaveLength(1);

  const fork = await client.post(`/v1/sessions/${session.id}/fork`, { body: {} });
  await client.beta.sessions.threads.archive(id, { session_id: session.id });
  await say(client, fork.id, plan("forked", [followUp("d")]));
  expect(thinkingIn(requestsOf("d")[0])).toHaveLength(4);
  expect(faultsInThreads(server.model.requests)).toEqual([]);
  await session.wake(message(plan("late", [followUp("e")])));
  expect(requestsOf("late").at(-1).results[0].text).toMatch(/is archived/);
});
