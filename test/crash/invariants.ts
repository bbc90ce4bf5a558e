import { expect } from "vitest";
import { toTurn } from "../support/index.ts";
import { MCP_TOOLS, notesOf, orderOf, planOf } from "./script.ts";

export const UNKNOWN = /outcome of this call is unknown|The MCP server .* may still have had its effect/;
export const isTurnEnd = ({ stop_reason }) => stop_reason && stop_reason.type !== "requires_action";
const idsOf = (events) => events.map(({ id }) => id);
const repeated = (list) => list.filter((item, index) => list.indexOf(item) !== index);

/** Checks one session's account against what really ran. Gives counts of what the run exercised. */
export function checkInvariants({ name, acknowledged, streamed, stored }, effects, told) {
  const ofType = (type) => stored.filter((event) => event.type === type);
  const { calls } = toTurn(stored);
  const shellLog = calls.pop();
  const shell = shellLog.isError ? [] : shellLog.result.split("\n").map((order) => ({ order, id: order }));
  const runsOf = (order) => [...effects, ...shell].filter((effect) => effect.order === order);
  const prompts = acknowledged.slice(0, -1);

  for (const { tool, order } of prompts.flatMap(planOf).flat()) {
    const ids = runsOf(order).map(({ id }) => id);
    if (["refund", "bash", "ship", "cancel"].includes(tool))
      expect(ids.length, `runs of the once call ${order}`).toBeLessThan(2);
    if (tool === "credit") expect(new Set(ids).size, `ids of the idempotent call ${order}`).toBeLessThan(2);
  }

  const toldOurs = told.filter(({ order }) => order.startsWith(`${name}m`));
  for (const { order, text } of [
    ...toldOurs,
    ...calls.map(({ input, result }) => ({ order: orderOf(input), text: result })),
  ]) {
    if (text.includes(`${order} done`)) expect(runsOf(order), `${order} was said to be done`).not.toEqual([]);
    else if (text.includes("did not run")) expect(runsOf(order), `${order} was said not to have run`).toEqual([]);
    else expect(text, order).toMatch(UNKNOWN);
  }

  const approved = ofType("user.tool_confirmation");
  for (const { tool_use_id } of approved) {
    const at = stored.findIndex(
      (event) => (event.mcp_tool_use_id ?? event.tool_use_id) === tool_use_id && event.content,
    );
    // A turn that is given up closes its calls.
    if (stored.slice(at).find(isTurnEnd).stop_reason.type !== "end_turn") continue;
    const { text } = stored[at].content[0];
    if (!UNKNOWN.test(text)) expect(text, "the result of an approved call").toMatch(/ done$/);
  }

  const sent = ofType("user.message");
  expect(sent.map(({ content }) => content[0].text)).toEqual(acknowledged);
  expect(sent.filter(({ processed_at }) => !processed_at)).toEqual([]);
  const said = ofType("agent.message").map(({ content }) => content[0].text);
  const givenUp = ofType("session.error").filter(({ error }) => error.retry_status.type !== "retrying");
  for (const { error } of givenUp) expect(error.message).toMatch(/crashed|stored files.*cannot be read/);
  expect(prompts.filter((prompt) => !said.includes(`Finished ${prompt}.`)).length).toBeLessThanOrEqual(givenUp.length);

  expect(repeated(said), "repeated messages").toEqual([]);
  expect(repeated(calls.map(({ input }) => orderOf(input))), "repeated calls").toEqual([]);
  expect(stored.filter(({ type }) => type.endsWith("tool_result"))).toHaveLength(calls.length + 1);
  // A request's start is streamed before it is stored, so it can come out of order or again, or be lost with its worker.
  const inOrder = (events) => idsOf(events.filter(({ type }) => type !== "span.model_request_start"));
  expect(inOrder(streamed)).toEqual(inOrder(stored));
  expect(idsOf(streamed)).toEqual(expect.arrayContaining(idsOf(stored)));

  return {
    turns: prompts.length,
    calls: calls.length,
    mcpCalls: calls.filter(({ tool }) => MCP_TOOLS.includes(tool)).length,
    approved: approved.length,
    attachments: prompts.filter(notesOf).length,
    resumed: ofType("session.status_rescheduled").length,
    unknown: calls.filter(({ result }) => UNKNOWN.test(result)).length,
    givenUp: givenUp.length,
  };
}
