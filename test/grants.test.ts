import { beforeAll, expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../src/index.ts";
import { decide, inProcess, obey, openSession, order } from "./support/index.ts";

const refund = defineTool({
  description: "Refunds.",
  input: z.object({ amount: z.number() }),
  approval: {},
  run: () => "Refunded.",
});
const agent = {
  model: "claude-sonnet-5-6",
  tools: { refund },
  builtins: { bash: "ask", write: "ask", read: "ask" },
  permissions: { allow: ["Bash(echo *)", "Read(docs/**)"], ask: ["Bash(echo secret)"], deny: ["Bash(rm *)"] },
};
const rules = [({ input }) => (input.amount === 666 ? { ask: "manager" } : undefined)];

let server;
let users = 0;
beforeAll(async () => {
  server = await inProcess({ sandbox: "none", rules, agents: { agent, twin: agent } });
  server.model.script(obey);
});
const newUser = async (more = {}) => (await server.as({ user: `user${++users}`, ...more })).client;

/** Makes one call in a new session. Gives its approval if it has to wait. */
async function attempt(client, tool, input, agentId = "agent") {
  const session = await openSession(client, agentId);
  await session.post(order([tool, input]));
  const { stop_reason } = await session.nth("session.status_idle");
  return { session, asked: stop_reason.type === "requires_action", id: stop_reason.event_ids?.[0] };
}
const asks = async (...call) => (await attempt(...call)).asked;
async function remember(client, scope, tool, input) {
  const { session, id } = await attempt(client, tool, input);
  const approval = await decide(client, id, { result: "allow", remember: scope });
  await session.nth("session.status_idle", 2);
  return approval;
}

test("always allowing a refund of 500 covers that, for that user and agent, until it is revoked", async () => {
  const [ann, bob] = [await newUser(), await newUser()];
  const namesake = await newUser({ tenant: "other", user: `user${users - 1}` });
  await remember(ann, "input", "refund", { amount: 500 });
  expect(await asks(ann, "refund", { amount: 500 })).toBe(false);
  expect(await asks(ann, "refund", { amount: 99_999 })).toBe(true);
  expect(await asks(ann, "refund", { amount: 500 }, "twin")).toBe(true);
  expect(await asks(bob, "refund", { amount: 500 })).toBe(true);
  expect(await asks(namesake, "refund", { amount: 500 })).toBe(true);

  const { data } = await ann.get("/v1/grants");
  expect(data).toMatchObject([{ tool: "refund", scope: "input", input: { amount: 500 }, agent: "agent" }]);
  expect((await bob.get("/v1/grants")).data).toEqual([]);
  await expect(bob.delete(`/v1/grants/${data[0].id}`)).rejects.toThrow(/404/);
  await ann.delete(`/v1/grants/${data[0].id}`);
  expect(await asks(ann, "refund", { amount: 500 })).toBe(true);
});

test("a grant of the whole tool covers any input, but does not get past a rule", async () => {
  const ann = await newUser();
  await expect(remember(ann, "suggested", "refund", { amount: 1 })).rejects.toThrow(/400.*input or tool/);
  await remember(ann, "tool", "refund", { amount: 1 });
  expect(await asks(ann, "refund", { amount: 99_999 })).toBe(false);
  expect(await asks(ann, "refund", { amount: 666 })).toBe(true);
});

test("the SDK's suggested rules cover commands like the approved one, and nothing chained to them", async () => {
  const ann = await newUser();
  const approval = await remember(ann, "suggested", "bash", { command: "git log --oneline; git fetch nowhere" });
  expect(approval).toMatchObject({
    suggested_rules: ["Bash(git fetch *)"],
    description: "git log --oneline; git fetch nowhere",
  });
  expect(server.model.requests.at(-1).results[0].text).toMatch(/^Exit code \d+\n.*git/);
  expect(await asks(ann, "bash", { command: "git fetch elsewhere" })).toBe(false);
  expect(await asks(ann, "bash", { command: "git fetch elsewhere; touch x" })).toBe(true);
});

test("a grant for a file holds in the user's next workspace", async () => {
  const ann = await newUser();
  await remember(ann, "input", "write", { file_path: "note", content: "a" });
  expect(await asks(ann, "write", { file_path: "note", content: "a" })).toBe(false);
});

test("only allow rules spare an ask: not the CLI's idea of read-only, and not past an ask or deny rule", async () => {
  const ann = await newUser();
  expect(await asks(ann, "bash", { command: "echo hello" })).toBe(false);
  expect(await asks(ann, "bash", { command: "ls" })).toBe(true);
  expect(await asks(ann, "bash", { command: "echo secret" })).toBe(true);
  expect(await asks(ann, "read", { file_path: "docs/a" })).toBe(false);
  expect(await asks(ann, "read", { file_path: "a" })).toBe(true);

  const { session, asked } = await attempt(ann, "bash", { command: "rm -f x" });
  expect(asked).toBe(false);
  expect(await session.nth("agent.tool_use")).toMatchObject({
    evaluated_permission: "deny",
    input: { command: "rm -f x" },
  });
});
