import { expect, test } from "vitest";
import { say } from "../../src/testing/turn.ts";
import { approve, openChat, openThread, partsOf, reloadChat, textsOf } from "../support/front-ends.ts";
import { calls, helpful } from "../support/help-desk.ts";
import { addUser, faultsIn, openShop, until } from "../support/index.ts";
import { decide, openSession } from "../support/session.ts";

test("useChat, AG-UI, calls in the background and a handoff all go on after the server is killed", async () => {
  const { server, client, model, effects, release } = await openShop({
    database: "embedded",
    fixture: "front-end",
    script: helpful,
  });
  const { client: max } = await addUser(server, { tenant: "acme", user: "max", roles: ["manager"] });
  const [chat, thread] = [openChat(client), openThread(client)];
  await chat.sendMessage({ text: calls(["confirm", { to: "chat" }]) });
  await thread.say(calls(["confirm", { to: "thread" }]));

  const sessions = {};
  for (const [tool, to] of [
    ["refund", "once"],
    ["credit", "again"],
    ["refund", "later"],
  ]) {
    sessions[to] = await openSession(client, "desk");
    await say(client, sessions[to].id, calls([tool, { to, hang: to !== "later" }]));
  }
  const [later, ...cutOff] = (await max.get("/v1/approvals")).data;
  const handoff = `/v1/sessions/${sessions.later.id}/handoff`;
  await max.post(`${handoff}/take`);
  await max.post(`${handoff}/messages`, { body: { text: "I will see to it." } });
  for (const { id } of cutOff) await decide(max, id);
  await until(() => effects().length === 2);
  await server.kill("SIGKILL");
  release();
  await server.restart();

  const reloaded = await reloadChat(client);
  await reloaded.addToolApprovalResponse({ id: partsOf(reloaded, "tool-confirm")[0].approval.id, approved: true });
  await until(() => reloaded.status === "ready" && textsOf(reloaded).at(-1) === "Done.");
  expect(partsOf(reloaded, "tool-confirm")).toMatchObject([{ state: "output-available", output: "Paid chat." }]);
  await thread.runAgent(approve(thread.pendingInterrupts[0]));
  expect([thread.withRole("tool"), thread.texts()]).toMatchObject([[{ content: "Paid thread." }], ["Done."]]);

  expect(await max.get(handoff)).toMatchObject({ status: "taken", taken_by: "max" });
  await decide(max, later.id);
  await sessions.later.nth("agent.mcp_tool_result");
  await max.post(`${handoff}/return`);
  for (const session of Object.values(sessions)) await until(async () => (await session.texts()).includes("Noted."));
  const noticeOf = (to) =>
    model.requests.findLast(({ messages }) => JSON.stringify(messages[0]).includes(`\\"${to}\\"`)).prompt;
  expect(noticeOf("once")).toMatch(/its outcome is unknown/);
  expect(noticeOf("again")).toMatch(/has now run.*Paid again/);
  expect(noticeOf("later")).toMatch(/"max", a person.*I will see to it.*Paid later/s);
  expect(effects().toSorted()).toEqual(["again", "again", "chat", "later", "once", "thread"]);
  expect(faultsIn(model.requests)).toEqual([]);
});
