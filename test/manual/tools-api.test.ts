// The opening examples that are clients of the API. They share the server of the example about delegating.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { builtEnvironment, freePort, programGroup } from "../support/index.ts";
import { opening, serveExample } from "../support/manual.ts";
import { onLoopback, replaced } from "../support/replaced.ts";

let server;
let admin;
beforeAll(async () => {
  server = await serveExample(replaced(opening("docs/multiagent.md").ts[0], onLoopback));
  admin = await server.as({ user: "root", roles: ["admin"] });
});

const refund = { calls: [{ tool: "refund", input: { order: "A-1" } }] };
/** Two of these cost 2 cents on the coordinator's model, and 4 on the member's. */
const usage = { input_tokens: 5000, output_tokens: 0 };

test("multiagent and threads: a member's refund waits for a manager, and each thread has its own words and cost", async () => {
  const delegation = {
    tool: "agent",
    input: { subagent_type: "billing", description: "Refund", prompt: "Refund A-1." },
  };
  const replies = [
    { calls: [delegation] },
    refund,
    { text: "I have refunded order A-1." },
    { text: "Your refund is on its way." },
  ];
  server.model.script(replies.map((reply) => ({ ...reply, usage })));
  const alice = await server.as({ user: "alice" });
  const session = await alice.session("desk");

  expect((await session.send("Refund A-1, please.")).stopReason).toBe("requires_action");
  expect(server.model.requests.at(-2).tools.join()).not.toContain("refund");
  const turn = await session.decide({ result: "allow" }, await server.as({ user: "max", roles: ["manager"] }));
  expect(turn.calls).toContainEqual(expect.objectContaining({ tool: "refund", result: "Refunded A-1." }));
  expect(turn.text).toBe("Your refund is on its way.");

  const { ts, text } = opening("docs/threads.md");
  expect(await server.program(replaced(ts[0], { "sesn_…": session.id }), { TENANTRY_KEY: alice.key })).toMatchObject({
    out: text[0],
  });
});

test("agents-api: a session stays on the version that it began with, and no other tenant sees the agent", async () => {
  const { ts, text } = opening("docs/agents-api.md");
  expect(await server.program(ts[0], { TENANTRY_KEY: admin.key })).toMatchObject({ out: text[0] });

  const names = async ({ client }) => (await client.beta.agents.list()).data.map(({ name }) => name);
  expect(await names(admin)).toContain("Translator");
  expect(await names(await server.as({ tenant: "other", roles: ["admin"] }))).not.toContain("Translator");
});

test("automation: the receiver prints a call that waits, and refuses a request with no signature", async () => {
  const port = await freePort();
  const program = join(server.project, "receiver.mjs");
  writeFileSync(
    program,
    replaced(opening("docs/automation.md").js[0], {
      "listen(3000": `listen(${port}`,
      "http://127.0.0.1:7400": server.url,
      "https://hooks.example.com": `http://127.0.0.1:${port}`,
    }),
  );
  const env = { ...builtEnvironment(), TENANTRY_KEY: admin.key };
  const receiver = programGroup().start([process.execPath, program], { env });
  await receiver.waitFor(/Listening/);

  server.model.script([refund]);
  const session = await admin.session("billing");
  await session.send("Refund A-1.");
  const [, approval] = await receiver.waitFor(new RegExp(`Session ${session.id} waits for (\\w+)\n`));
  expect(await admin.client.get(`/v1/approvals/${approval}`)).toMatchObject({ tool: "refund", status: "pending" });
  const forged = JSON.stringify({ data: { id: session.id, event_ids: [approval] } });
  expect((await fetch(`http://127.0.0.1:${port}`, { method: "POST", body: forged })).status).toBe(400);
});

test("limits: a page that is too long is refused with a message that names the limit", async () => {
  const { sh, text } = opening("docs/limits.md");
  const { out } = await server.shell(sh[0], { TENANTRY_KEY: admin.key });
  expect(JSON.parse(out).error).toEqual({ type: "invalid_request_error", message: text[0].trim() });
});
