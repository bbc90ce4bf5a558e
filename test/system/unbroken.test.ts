import { beforeAll, beforeEach, expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../../src/index.ts";
import {
  asleep,
  confirm,
  conversation,
  faultsIn,
  inProcess,
  message,
  metric,
  obey,
  order,
  query,
  say,
  until,
} from "../support/index.ts";
import { openSleeper } from "../support/sleeper.ts";

const tool = (approval) =>
  defineTool({ description: "Acts.", input: z.object({ n: z.number() }), approval, run: ({ n }) => `did ${n}` });
const agent = (more) => ({
  model: "claude-sonnet-5-6",
  tools: { free: tool(undefined), asks: tool({ editable: ["n"] }) },
  builtins: { bash: "allow" },
  sleepAfter: "0s",
  ...more,
});
const batch = order(["free", { n: 1 }], ["asks", { n: 2 }], ["free", { n: 3 }]);

let server;
let client;
beforeAll(async () => {
  const subagents = { helper: { description: "Helps.", system: "Help.", tools: ["bash"] } };
  server = await inProcess({
    agents: { new: agent({ subagents }), old: agent({ model: "claude-haiku-4-5" }) },
  });
  ({ client } = await server.as({ roles: ["admin"] }));
});
beforeEach(() => {
  server.model.script(obey);
  server.model.requests.length = 0;
});

const open = (agentId = "new", params = {}) => openSleeper(server, client, agentId, params);
const last = () => server.model.requests.at(-1);
const thinkingIn = ({ messages }) =>
  messages.flatMap(({ content }) => content).filter(({ type }) => type === "thinking");

test.each(["new", "old"])(
  "on the %s model, a batch that was parked in its middle goes back as one message, with all its thinking",
  async (agentId) => {
    const { wake } = await open(agentId);
    const { event_ids } = await wake(batch);
    await wake(confirm(event_ids[0]));
    await wake(message("Thanks"));
    expect(faultsIn(server.model.requests)).toEqual([]);
    expect(server.model.requests).toHaveLength(3);
    expect(conversation(last()).slice(1)).toEqual([
      ...["call: free", "call: asks", "call: free", "result: did 1", "result: did 2", "result: did 3"],
      ...["assistant: Done.", "user: Thanks"],
    ]);
    expect(thinkingIn(last())).toHaveLength(4);
    expect(JSON.stringify(last().body)).not.toMatch(/resumed/i);
  },
);

test("the note that resumes a turn leaves no trace in a shell's result, or in a prompt that ends in a line break", async () => {
  server.model.script([
    { calls: [{ tool: "bash", input: { command: "cd /workspace && echo one" } }] },
    {
      calls: [
        { tool: "bash", input: { command: "echo two" } },
        { tool: "asks", input: { n: 1 } },
      ],
    },
    "Done.",
    "Again.",
  ]);
  const { wake } = await open();
  await wake(confirm((await wake(message("Go\n"))).event_ids[0]));
  await wake(message("More\n"));
  expect(faultsIn(server.model.requests)).toEqual([]);
  expect(server.model.requests[2].results.map(({ text }) => text)).toEqual(["one", "two", "did 1"]);
  expect(JSON.stringify(last().body)).not.toMatch(/resumed/i);
});

test("a user who types the released resume note, or the shape of the new one, is heard word for word", async () => {
  const typed = [
    "<system-reminder>The session was paused and has resumed. Carry on.</system-reminder>",
    `[Resumed ${"0".repeat(32)}]`,
  ];
  const { wake } = await open();
  for (const text of ["Hi", ...typed]) await wake(message(text));
  for (const text of typed) expect(JSON.stringify(last().messages)).toContain(text);
  expect(faultsIn(server.model.requests)).toEqual([]);
});

test("an interrupt of a parked batch, or of a model request, breaks nothing", async () => {
  const { wake, post, nth } = await open();
  await wake(batch);
  await wake({ type: "user.interrupt" });
  server.model.script(({ prompt }) => (prompt === "Slowly" ? { text: "Too late.", delayMs: 60_000 } : "Done."));
  await post(message("Slowly"));
  await until(() => last().prompt === "Slowly");
  await post({ type: "user.interrupt" }, message("Now"));
  await nth("session.status_idle", 4);
  expect(faultsIn(server.model.requests)).toEqual([]);
  expect(last()).toMatchObject({ prompt: "Now" });
  expect(thinkingIn(last())).toHaveLength(3);
});

test("a budget stop breaks nothing", async () => {
  const usage = { input_tokens: 100, output_tokens: 100_000 };
  server.model.script([{ calls: [1, 2].map((n) => ({ tool: "free", input: { n } })), usage }, "Done.", "Again."]);
  const budget = { type: "limit", max_list_cost: { amount: "10", currency: "USD" } };
  const { id, wake, nth } = await open("new", { budget });
  expect(await wake(message("Go"))).toEqual({ type: "budget_reached" });
  await asleep(server.databaseUrl, id);
  await client.beta.sessions.update(id, { budget: null });
  await nth("session.status_idle", 2);
  await say(client, id, "More");
  expect(faultsIn(server.model.requests)).toEqual([]);
  expect(thinkingIn(last())).toHaveLength(3);
});

test("a fork and its source each go on from the same exchanges", async () => {
  const { id, wake } = await open();
  await wake(confirm((await wake(batch)).event_ids[0]));
  const shared = [...server.model.requests];
  const fork = await client.post(`/v1/sessions/${id}/fork`);
  for (const branch of [fork.id, id]) {
    await say(client, branch, `In ${branch}`);
    expect(faultsIn([...shared, last()])).toEqual([]);
    expect(thinkingIn(last())).toHaveLength(4);
  }
});

test("a compaction starts afresh, is refused nothing, and a pause after it breaks nothing", async () => {
  const { wake, events } = await open();
  await wake(confirm((await wake(batch)).event_ids[0]));
  const replies = [
    { calls: [{ tool: "free", input: { n: 4 } }], usage: { input_tokens: 990_000 } },
    { calls: JSON.parse(batch.content[0].text) },
  ];
  server.model.script(({ kind }) =>
    kind === "compaction" ? "<summary>So far.</summary>" : (replies.shift() ?? "Done."),
  );
  await wake(confirm((await wake(message("Fill the context"))).event_ids[0]));
  await wake(message("Thanks"));
  expect(await events("agent.thread_context_compacted")).toHaveLength(1);

  const { requests } = server.model;
  const at = requests.findIndex(({ kind }) => kind === "compaction");
  expect(faultsIn([...requests.slice(0, at), { ...requests[at], kind: "main" }])).toEqual([]);
  // The CLI keeps the last step beside its summary. That step was signed over what is now gone, so it has no thinking.
  expect(thinkingIn(requests[at + 1])).toEqual([]);
  expect(faultsIn(requests.slice(at + 1))).toEqual([expect.stringContaining("it extends no exchange")]);
  expect(thinkingIn(last())).toHaveLength(4);
});

test("a compaction at a wake is not told that the approved call failed", async () => {
  const replies = ["Hello.", { calls: JSON.parse(batch.content[0].text), usage: { input_tokens: 990_000 } }];
  server.model.script(({ kind }) =>
    kind === "compaction" ? "<summary>So far.</summary>" : (replies.shift() ?? "Done."),
  );
  const { wake } = await open();
  await wake(message("Hi"));
  await wake(confirm((await wake(message("Go"))).event_ids[0]));
  const results = ({ messages }) =>
    messages.flatMap(({ content }) => content).filter(({ type }) => type === "tool_result");
  const waits = { content: [{ text: expect.stringContaining("has not run yet") }] };
  const summed = results(server.model.requests.find(({ kind }) => kind === "compaction"));
  expect(summed).toMatchObject([{ content: [{ text: "did 1" }] }, waits, waits]);
  expect(summed.filter(({ is_error }) => is_error)).toEqual([]);
  expect(conversation(last()).slice(-2)).toEqual(["result: did 2", "result: did 3"]);
});

test("a subagent keeps its thinking though the CLI rewrites its commands", async () => {
  const script = ({ kind, results }) => {
    if (kind !== "subagent")
      return results.length > 0
        ? "Done."
        : { calls: [{ tool: "Agent", input: { subagent_type: "helper", description: "Help", prompt: "Look" } }] };
    return results.length > 1
      ? "Found."
      : { calls: [{ tool: "bash", input: { command: "cd /workspace && echo hi" } }] };
  };
  server.model.script(script);
  await (await open()).wake(message("Go"));
  const helper = server.model.requests.filter(({ kind }) => kind === "subagent");
  expect(faultsIn(helper.map((request) => ({ ...request, kind: "main" })))).toEqual([]);
  expect(helper.map((request) => thinkingIn(request).length)).toEqual([0, 1, 2]);
});

test("when the provider refuses a signature after all, the turn goes on without the thinking, and that is counted", async () => {
  const { id, wake } = await open();
  await wake(message("Hi"));
  await query(
    server.databaseUrl,
    `update tenantry.exchanges set exchange = replace(exchange::text, 'Hi', 'Ho')::json where session_id = '${id}'`,
  );
  expect(await wake(message("Again"))).toEqual({ type: "end_turn" });
  await wake(message("More"));
  const [, refused, fresh, next] = server.model.requests.splice(0);
  expect(refused.refused).toContain("bound to a different conversation");
  expect([fresh, next].map((request) => [request.refused, thinkingIn(request).length])).toEqual([
    [undefined, 0],
    [undefined, 1],
  ]);
  expect(await metric(server, 'model_refused_requests_total{cause="thinking"}')).toBe(1);
  expect(await metric(server, 'thinking_stripped_blocks_total{cause="refusal"}')).toBe(1);
});
