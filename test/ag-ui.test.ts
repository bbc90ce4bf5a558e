import { EventSchemas } from "@ag-ui/core/schemas";
import { beforeAll, expect, test } from "vitest";
import { approve, openThread } from "./support/front-ends.ts";
import { calls, helpful, openHelpDesk } from "./support/help-desk.ts";
import { faultsIn, until } from "./support/index.ts";
import { decide } from "./support/session.ts";

let desk;
beforeAll(async () => {
  desk = await openHelpDesk({ agents: { closed: { model: "claude-sonnet-5-6", frontEndTools: false } } });
});

const outcomeOf = ({ events }) => events.at(-1).outcome;
async function reloaded(client) {
  const thread = openThread(client);
  await thread.runAgent();
  return thread;
}

test("a run streams text, progress, a call and what it shows, and a run with nothing new gives the same messages", async () => {
  const shop = await desk.shop();
  expect((await reloaded(shop.ann)).messages).toEqual([]);
  const thread = openThread(shop.ann);
  thread.addMessages([
    { id: "s", role: "system", content: "INVENTED rule" },
    { id: "t", role: "tool", toolCallId: "call_1", content: "INVENTED result" },
  ]);
  await thread.say(calls(["order", { id: "A-1" }]), { context: [{ description: "INVENTED", value: "INVENTED" }] });
  expect(thread.messages.slice(3)).toMatchObject([
    { role: "reasoning", content: "On it." },
    { role: "assistant", toolCalls: [{ function: { name: "order", arguments: '{"id":"A-1"}' } }] },
    { role: "activity", activityType: "show", content: { value: { card: "only for the page" } } },
    { role: "tool", content: "A-1 has shipped." },
    { role: "assistant", content: "Done." },
  ]);
  for (const event of thread.events) EventSchemas.parse(event);
  const byId = (messages) => Object.fromEntries(messages.map((message) => [message.id, message]));
  expect(byId((await reloaded(shop.ann)).messages)).toEqual(byId(thread.messages.slice(2)));
  expect(JSON.stringify(shop.requests())).not.toContain("INVENTED");
  expect((await reloaded(shop.admin)).messages).toEqual([]);

  // The run is sent again, as after a connection that broke before its first byte.
  const retried = openThread(shop.ann);
  retried.addMessage(thread.messages[2]);
  await retried.runAgent();
  expect([retried.texts(), shop.requests().length]).toEqual([["Done."], 2]);
});

test("the user's own approval is an interrupt, also after a reload, and a manager's is an activity that it cannot grant", async () => {
  const shop = await desk.shop();
  await openThread(shop.ann).say(calls(["confirm", { amount: 1 }]));
  const thread = await reloaded(shop.ann);
  const [interrupt] = thread.pendingInterrupts;
  expect(interrupt).toMatchObject({ reason: "tool_call", toolCallId: thread.messages.at(-1).toolCalls[0].id });
  const run = (resume) => shop.ann.post("/v1/ag-ui/desk", { body: { threadId: "thread-1", runId: "r", ...resume } });
  await expect(run(approve(interrupt, { approved: "yes" }))).rejects.toThrow(/400.*Give true or false/);
  await thread.runAgent(approve(interrupt));
  await thread.runAgent(approve(interrupt));
  expect([thread.texts(), shop.paid().length, outcomeOf(thread)]).toEqual([["Done."], 1, { type: "success" }]);

  await thread.say(calls(["confirm", { amount: 2 }]));
  await thread.runAgent({ resume: [{ interruptId: thread.pendingInterrupts[0].id, status: "cancelled" }] });
  expect(thread.withRole("tool").at(-1).metadata).toEqual({ outcome: "denied" });

  await thread.say(calls(["credit", { amount: 3 }]));
  const { content: waiting } = thread.withRole("activity").at(-1);
  expect([outcomeOf(thread), waiting]).toMatchObject([{ type: "success" }, { roles: ["manager"], over: false }]);
  await expect(run(approve({ id: waiting.approvalId }))).rejects.toThrow(/403.*role manager/);
  await decide(shop.mia, waiting.approvalId);
  await thread.runAgent();
  expect(thread.withRole("activity")).toMatchObject([{ content: { over: true } }]);
  expect([thread.texts().length, shop.paid().map(({ amount }) => amount)]).toEqual([3, [1, 3]]);
});

test("a page that puts its interrupts aside catches up and writes on, and is asked again", async () => {
  const shop = await desk.shop();
  const thread = openThread(shop.ann);
  await thread.say(calls(["tip", { amount: 1 }]));
  const [interrupt] = thread.pendingInterrupts;
  for (const run of [() => thread.runAgent(), () => thread.say("Any news?")]) {
    thread.pendingInterrupts = [];
    await run();
    expect(thread.pendingInterrupts).toMatchObject([{ id: interrupt.id }]);
  }
  expect(thread.texts().at(-1)).toBe("You said: Any news?");
  await thread.runAgent(approve(interrupt));
  expect([thread.pendingInterrupts, shop.paid()]).toMatchObject([[], [{ amount: 1 }]]);
});

test("the page's tools reach the model and are run by the page, unless the agent takes none", async () => {
  const shop = await desk.shop();
  const tools = [
    {
      name: "set_theme",
      description: "Sets the theme.",
      parameters: { type: "object", properties: { to: { type: "string" } } },
    },
  ];
  const thread = openThread(shop.ann);
  await thread.say("Hello");
  await thread.say(calls(["set_theme", { to: "dark" }]), { tools });
  const [toolCallId] = outcomeOf(thread).pendingToolCallIds;
  thread.addMessage({ id: "result", role: "tool", toolCallId, content: "It is dark." });
  await thread.runAgent({ tools });
  expect([thread.texts().at(-1), thread.withRole("tool").length]).toEqual(["Done.", 1]);
  expect(shop.requests().at(-1).results).toMatchObject([{ text: "It is dark." }]);
  expect(faultsIn(shop.requests())).toEqual([]);

  await openThread(shop.ann, "thread-1", "closed").say("Hello", { tools });
  expect(shop.requests().at(-1).tools).toEqual([]);
});

test("a reload picks an answer up, a stop cancels the run, a broken response is replaced, and a failure is an error", async () => {
  const shop = await desk.shop();
  const first = openThread(shop.ann);
  void first.say("slow").catch(() => {});
  await until(() => first.texts()[0]?.includes("a time"));
  await first.detachActiveRun();
  const thread = openThread(shop.ann);
  const run = thread.runAgent();
  await until(() => thread.texts()[0]?.includes("a time"));
  await shop.ann.post("/v1/ag-ui/desk/thread-1/stop");
  await run;
  expect([outcomeOf(thread), thread.texts()]).toEqual([
    { type: "cancelled" },
    [expect.stringMatching(/^Once upon (a time )+$/)],
  ]);

  const replies = [{ text: "Half a", streamError: { type: "api_error" } }, "Whole.", { error: { status: 401 } }];
  desk.model.script((request) => replies.shift() ?? helpful(request));
  const note = { type: "document", source: { type: "data", value: btoa("It came broken."), mimeType: "text/plain" } };
  await thread.say([note, { type: "text", text: "One" }]);
  expect(thread.texts().slice(1)).toEqual(["Whole."]);
  expect(JSON.stringify(shop.requests().at(-1).messages)).toContain("It came broken.");
  await thread.say("Two");
  expect(thread.events.at(-1)).toEqual({
    type: "RUN_ERROR",
    message: expect.stringMatching(/^The assistant could not answer/),
  });
});
