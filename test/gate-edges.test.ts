import { beforeAll, expect, test } from "vitest";
import { z } from "zod";
import { confirm, connect, decide, inProcess, message, obey, openRunner, order } from "./support/index.ts";

const model = "claude-sonnet-5-6";
const email = {
  description: "Mails.",
  input: z.object({ to: z.string() }),
  approval: { editable: ["to"] },
  run: () => "Sent.",
};

let server;
let ann;
let root;
beforeAll(async () => {
  server = await inProcess({
    rules: [({ tool }) => (tool === "ask_user" ? { ask: "compliance" } : undefined)],
    agents: {
      agent: {
        model,
        tools: { email },
        builtins: { ask_user: "allow", bash: "ask" },
        permissions: { ask: ["Bash(touch *)"] },
        caps: { turn: "5s" },
      },
      shell: { model, builtins: { bash: "allow" } },
    },
  });
  server.model.script(obey);
  ann = (await server.as({ user: "ann" })).client;
  root = (await server.as({ user: "root", roles: ["admin", "compliance"] })).client;
});

async function asking(client, call) {
  const session = await openRunner(client, "agent");
  await session.post(order(call));
  return { session, id: (await session.waiting())[0] };
}

test("a session's user cannot edit or remember a call that runs as an admin", async () => {
  const session = await openRunner(ann, "agent");
  await root.beta.sessions.events.send(session.id, { events: [order(["email", { to: "a" }])] });
  const [id] = await session.waiting();
  for (const more of [{ input: { to: "b" } }, { remember: "tool" }])
    await expect(decide(ann, id, { result: "allow", ...more })).rejects.toMatchObject({ status: 403 });
  expect((await decide(ann, id)).status).toBe("allowed");
});

test("a question that a role must approve still reaches the user", async () => {
  const options = ["Card", "Voucher"].map((label) => ({ label, description: label }));
  const { session, id } = await asking(ann, [
    "ask_user",
    { questions: [{ question: "How?", header: "Refund", multiSelect: false, options }] },
  ]);
  await decide(root, id);
  await session.post(confirm((await session.waiting(2))[0], "allow", { answers: { "How?": "Card" } }));
  await session.nth("session.status_idle", 3);
  expect(server.model.requests.at(-1).results[0].text).toContain('"How?"="Card"');
});

test("a call that an ask rule covers cannot be remembered", async () => {
  const { id } = await asking(ann, ["bash", { command: "touch file" }]);
  expect((await ann.get(`/v1/approvals/${id}`)).remember).toEqual([]);
});

test("a waiting session with a message queued cannot be archived or deleted", async () => {
  const { session } = await asking(ann, ["email", { to: "a" }]);
  await session.post(message("And another thing"));
  await expect(ann.beta.sessions.archive(session.id)).rejects.toThrow("has messages queued");
  await expect(ann.beta.sessions.delete(session.id)).rejects.toThrow("has messages queued");
});

test("once a cut-off call has been repeated, the next identical one is not asked about", async () => {
  const session = await openRunner(ann, "shell");
  const call = ["bash", { command: "test -e done || sleep 600" }];
  await session.post(order(call));
  await session.nth("agent.tool_use");
  await session.post({ type: "user.interrupt" });
  await session.nth("session.status_idle");
  await session.sh("touch done");
  await session.post(order(call));
  await decide(ann, (await session.waiting(3))[0]);
  await session.nth("session.status_idle", 4);
  expect((await session.turn(call)).stopReason).toBe("end_turn");
});

test("time spent in line for a slot does not count against a turn's cap", async () => {
  const { client } = await server.as({ tenant: "narrow" });
  await connect(server.url, server.operatorKey).post("/v1/tenants/narrow", {
    body: { limits: { concurrent_turns: 1 } },
  });
  const { session, id } = await asking(client, ["email", { to: "a" }]);
  const blocker = await openRunner(client, "shell");
  await blocker.post(order(["bash", { command: "sleep 6" }]));
  await blocker.nth("agent.tool_use");
  await decide(client, id);
  expect((await session.nth("session.status_idle", 2)).stop_reason.type).toBe("end_turn");
  expect((await session.events("agent.mcp_tool_result"))[0].is_error).toBe(false);
});
