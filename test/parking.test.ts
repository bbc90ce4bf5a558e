import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import { openGated } from "./support/gated-shop.ts";
import {
  cliProcesses,
  confirm,
  conversation,
  decide,
  message,
  obey,
  openSession,
  order,
  toTurn,
  until,
} from "./support/index.ts";

const refund = ["refund", { order: "A1", amount: 500 }];

let shop;
beforeAll(async () => {
  shop = await openGated();
});
afterEach(() => shop.clear());
beforeEach(() => shop.model.script(obey));

test("a parked shell command, question, call after a finished edit and call after a compaction each outlast a SIGKILL", async () => {
  const { park, crash, client, manager, model, effects, server } = shop;
  const file = ({ session }, name) =>
    readFileSync(join(server.data, "sessions", session.id, "files", "workspace", name), "utf8");
  const options = ["Card", "Voucher"].map((label) => ({ label, description: label }));
  const shell = await park(["bash", { command: "echo ran >> log" }]);
  const question = await park([
    "ask_user",
    { questions: [{ question: "How?", header: "Refund", multiSelect: false, options }] },
  ]);
  const edit = await park(
    ["write", { file_path: "note", content: "old" }],
    ["edit", { file_path: "note", old_string: "old", new_string: "new" }],
    ["refund", { order: "edit", amount: 500 }],
  );

  // A response that fills the context makes the CLI compact before its next request.
  const script = [
    { calls: [{ tool: "refund", input: { order: "small", amount: 1 } }], usage: { input_tokens: 990_000 } },
    { calls: [{ tool: "refund", input: { order: "compacted", amount: 500 } }] },
  ];
  const compacted = { session: await openSession(client, "support"), id: "" };
  await compacted.session.post(message("Hello"));
  await compacted.session.nth("session.status_idle");
  model.script(({ kind }) =>
    kind === "compaction" ? "<summary>They want refunds.</summary>" : (script.shift() ?? "Done."),
  );
  await compacted.session.post(message("Refund both"));
  [compacted.id] = await compacted.session.waiting(2);
  expect(await compacted.session.events("agent.thread_context_compacted")).toHaveLength(1);
  await crash();

  const finish = async ({ session }, decision, idles = 2) => {
    const before = model.requests.length;
    await decision();
    expect((await session.nth("session.status_idle", idles)).stop_reason.type).toBe("end_turn");
    expect(model.requests.length).toBe(before + 1);
    return model.requests.at(-1);
  };
  await finish(shell, () => shell.session.post(confirm(shell.id)));
  expect(file(shell, "log")).toBe("ran\n");

  const answered = await finish(question, () =>
    question.session.post(confirm(question.id, "allow", { answers: { "How?": "Voucher" } })),
  );
  expect(answered.results[0].text).toContain('"How?"="Voucher"');

  const edited = await finish(edit, () => decide(manager, edit.id));
  expect(edited.results.map(({ tool, isError }) => [tool, isError])).toEqual([
    ["write", false],
    ["edit", false],
    ["refund", false],
  ]);
  expect(file(edit, "note")).toBe("new");

  const summarized = conversation(await finish(compacted, () => decide(manager, compacted.id), 3));
  expect(summarized.join()).toContain("They want refunds.");
  expect(summarized).not.toContain("user: Hello");
  expect(summarized.at(-1)).toBe("result: Refunded 500");
  expect(effects().map(({ order }) => order)).toEqual(["small", "edit", "compacted"]);
});

test("a rule added during the wait still denies", async () => {
  const { park, crash, manager, model, effects } = shop;
  const { session, id } = await park(["refund", { order: "B2", amount: 500 }]);
  await crash("frozen");
  await decide(manager, id);
  await session.nth("session.status_idle", 2);
  expect(effects()).toEqual([]);
  expect(model.requests[1].results).toMatchObject([
    { isError: true, text: expect.stringContaining("Refunds are frozen.") },
  ]);
});

test("an approval of a tool that has since changed is asked for again", async () => {
  const { park, crash, manager, effects } = shop;
  const { session, id } = await park(refund);
  await crash("reworded");
  await decide(manager, id);
  const [again] = await session.waiting(2);
  expect(effects()).toEqual([]);
  await decide(manager, again);
  await session.nth("session.status_idle", 3);
  expect(effects()).toHaveLength(1);
});

test("a parked call can be denied or interrupted, and the model is told the truth", async () => {
  const { park, manager, model, effects, server } = shop;
  const [denied, interrupted] = [await park(refund), await park(refund)];
  await until(() => cliProcesses(server.pid).length === 0);

  await decide(manager, denied.id, { result: "deny", deny_message: "Too much." });
  await denied.session.nth("session.status_idle", 2);
  expect(model.requests.at(-1).results[0].text).toContain("Too much.");

  await interrupted.session.post({ type: "user.interrupt" }, message("Forget it"));
  await interrupted.session.nth("session.status_idle", 3);
  expect(conversation(model.requests.at(-1)).slice(1)).toEqual([
    "call: refund",
    expect.stringContaining("did not run"),
    "user: Forget it",
  ]);
  expect(effects()).toEqual([]);
});

test("a grant survives a restart", async () => {
  const { park, crash, client } = shop;
  const call = ["bash", { command: "echo hello" }];
  const { session, id } = await park(call);
  await session.post(confirm(id, "allow", { remember: "input" }));
  await session.nth("session.status_idle", 2);
  await crash();
  const next = await openSession(client, "support");
  await next.post(order(call));
  await next.nth("session.status_idle");
  expect(toTurn(await next.events())).toMatchObject({ stopReason: "end_turn", calls: [{ result: "hello" }] });
});
