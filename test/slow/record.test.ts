import { beforeAll, expect, test } from "vitest";
import { inProcess, until } from "../support/index.ts";
import { call, recordingProject } from "../support/recording.ts";

let project, server, alice, max;
beforeAll(async () => {
  project = await recordingProject();
  server = project.server;
  [alice, max] = [await project.as("alice"), await project.as("max", "manager")];
});

const allow = { result: "allow" };
const interrupt = (id: string) => alice.client.beta.sessions.events.send(id, { events: [{ type: "user.interrupt" }] });

/** Records it, and checks that the test passes and says what the terminal does. */
async function recorded({ id }, env?: object) {
  const { out, err } = await project.record([id, "--json"], env);
  expect(err).toBe("");
  const { file, differences } = JSON.parse(out);
  const code = project.read(file);
  for (const difference of differences) expect(code.replace(/\n\/\/ +/g, " ")).toContain(difference);
  expect((await project.run(file)).out, code).toMatch(/pass 1\n.*fail 0/);
  return { file, code, differences: differences.slice(1).join("\n") };
}

test("two people decide, and the test fails after a change to the tool, the rule or the approval", async () => {
  const session = await alice.session("desk");
  const [lea, leo] = [await project.as("lea", "legal"), await project.as("李", "legal")];
  server.model.script([{ calls: [call("lookup"), call("refund", "A-1", 5000)] }, "Done."]);
  await session.send("Refund it.");
  for (const approver of [lea, leo, max]) await session.decide(allow, approver);

  const { file, code, differences } = await recorded(session);
  expect(code).toContain('asked: ["2 of legal", "manager"]');
  expect(differences).toBe("");
  for (const [edit, shown] of [
    [["is shipped", "is lost"], "A-1 is lost"],
    [["10_000", "1_000"], "end_turn"],
    [[", people: 2", ""], "403"],
  ])
    expect(await project.run(file, edit)).toMatchObject({ code: 1, out: expect.stringContaining(shown) });
}, 400_000);

test("built-ins, a question, and two subagents with one prompt, of which one waits for an approval", async () => {
  const session = await alice.session("desk");
  const task = (subagent_type, replies) => ({
    tool: "agent",
    input: { subagent_type, description: "A task", prompt: "Go." },
    replies,
  });
  const options = ["Red", "Blue"].map((label) => ({ label, description: label }));
  server.model.script([
    {
      calls: [
        { tool: "write", input: { file_path: "a.txt", content: "hi" } },
        { tool: "read", input: { file_path: "a.txt" } },
        { tool: "nope", input: {} },
      ],
    },
    {
      calls: [
        {
          tool: "ask_user",
          input: { questions: [{ question: "Which?", header: "Colour", options, multiSelect: false }] },
        },
      ],
    },
    {
      calls: [
        task("finder", [{ calls: [call("lookup")] }, "Found."]),
        task("payer", [{ calls: [call("refund", "A-1", 200)] }, "Paid."]),
      ],
    },
    "Done.",
  ]);
  await session.send("Go on.");
  await session.decide({ ...allow, answers: { "Which?": "Red" } });
  expect((await session.decide(allow, max)).text).toBe("Done.");

  const { code } = await recorded(session);
  for (const part of ['file_path: "a.txt"', '"Found."', "Paid 200 on A-1", '"Which?": "Red"'])
    expect(code).toContain(part);
});

test("structured output, a refusal, and a model that fails", async () => {
  const session = await alice.session("form");
  const output = (total) => ({ calls: [{ tool: "structured_output", input: { total } }] });
  server.model.script([output("many"), output(3)]);
  await session.send([{ type: "document", source: { type: "text", media_type: "text/plain", data: "1 + 2" } }]);
  server.model.script(() => ({ text: "No.", stopReason: "refusal" }));
  await session.send("And this?");
  server.model.script(() => ({ error: { status: 400, message: "It broke." } }));
  await session.send("Again.");

  const { code, differences } = await recorded(session);
  for (const part of ["turn.output, { total: 3 }", 'stopReason, "refusal"', 'stopReason, "retries_exhausted"'])
    expect(code).toContain(part);
  expect(differences).toContain("It broke.");
});

test("a handoff, a withdrawal, an allowance's window and a message from an admin", async () => {
  const [session, sam] = [await alice.session("desk"), await project.as("sam", "support")];
  const post = (user, path, body = {}) => user.client.post(`/v1/${path}`, { body }).then(() => session.wait());
  const handoff = `sessions/${session.id}/handoff`;
  server.model.script([
    {
      calls: [
        call("coupon"),
        call("coupon", "A-2"),
        call("credit"),
        { tool: "ask_for_person", input: { reason: "Upset." } },
      ],
    },
    "Someone will come.",
    "It is withdrawn.",
    "Back again.",
    { calls: [call("coupon")] },
    "Sent.",
  ]);
  await session.send("Help!");
  await post(alice, `approvals/${await session.approvalId()}/withdraw`);
  await post(sam, `${handoff}/take`);
  await post(sam, `${handoff}/messages`, { text: "Sam here." });
  await session.send("Thanks, Sam.");
  expect((await post(sam, `${handoff}/return`)).text).toBe("Back again.");
  await server.clock.advance("25h");
  await session.send("Another coupon.", project.admin);

  const { code, differences } = await recorded(session);
  for (const part of ["/withdraw", "/handoff/take", "Sam here.", "Thanks, Sam.", 'advance("25h")', "asAda);"])
    expect(code).toContain(part);
  expect(differences).toContain("A call of coupon went over an allowance");
});

test("interrupts, a message sent during a turn, and a turn that still runs", async () => {
  const session = await alice.session("desk");
  const say = (text) =>
    alice.client.beta.sessions.events.send(session.id, {
      events: [{ type: "user.message", content: [{ type: "text", text }] }],
    });
  const hangs = async (count) =>
    (await alice.client.beta.sessions.events.list(session.id)).data.filter(({ name }) => name === "hang").length ===
    count;
  const refund = { calls: [call("refund", "A-1", 200)] };
  server.model.script([
    refund,
    refund,
    { calls: [call("lookup"), call("hang")] },
    refund,
    "Paid.",
    "Second.",
    { calls: [call("hang", "A-2")] },
  ]);
  await session.send("One.");
  await interrupt(session.id).then(() => session.wait());
  await session.send("Two.");
  await session.decide({ result: "deny", interrupt: true }, max);
  await say("Three.");
  await until(() => hangs(1));
  await interrupt(session.id).then(() => session.wait());
  await session.send("Four.");
  await say("Five.");
  await session.decide(allow, max);
  expect((await session.wait()).text).toBe("Second.");
  await say("Six.");
  await until(() => hangs(2));

  const { code, differences } = await recorded(session).finally(() => interrupt(session.id));
  expect(code).toContain('send("Five.")');
  for (const part of [
    "had not finished its last turn",
    "hang is left out",
    "interrupted while at work",
    "sent during a turn",
  ])
    expect(differences).toContain(part);
});

test("a session whose calls all wait in the background", async () => {
  const { id } = await project.admin.client.beta.sessions.create(
    { agent: "desk", environment_id: "default", async_tools: { type: "enabled" } },
    { headers: { "tenantry-user": "alice" } },
  );
  const session = alice.open(id);
  server.model.script([{ calls: [call("refund", "A-1", 200), call("locate")] }, "They wait.", "Paid.", "Found."]);
  await session.send("Go.");
  await session.decide(allow, max);
  await session.answer({ content: [{ type: "text", text: "No signal." }], is_error: true });
  expect((await recorded(session)).code).toContain('outcome: "failed", result: "No signal."');
});

test("with the user's own key alone, it says what it could not read, and an approver gets the role that was asked for", async () => {
  const session = await alice.session("desk");
  server.model.script([{ calls: [call("credit")] }, "It waits.", "Credited.", { calls: [call("refund", "A-1", 200)] }]);
  await session.send("Credit it.");
  await session.decide(allow, max);
  await session.send("Refund it.");

  const { code, differences } = await recorded(session, { TENANTRY_KEY: alice.key });
  expect(code).toContain('user: "max", roles: ["manager"]');
  expect(code).toContain('outcome: "waiting"');
  for (const part of ["variables could not be read", "roles of max could not be read"])
    expect(differences).toContain(part);
});

test("what cannot be recorded is refused, with the reason", async () => {
  const empty = await alice.session("desk");
  const agent = await project.admin.client.beta.agents.create({ name: "Ours", model: "claude-sonnet-5-6" });
  for (const [args, code, reason, env] of [
    [[empty.id], 1, "nothing to record yet"],
    [[empty.id], 1, "no session", { TENANTRY_KEY: max.key }],
    [[empty.id, "--config", "other.ts"], 2, "There is no other.ts here"],
    [[(await project.admin.session(agent.id)).id], 1, "Only an agent of the config"],
  ])
    expect(await project.record(args, env)).toMatchObject({ code, err: expect.stringContaining(reason) });
});

test("on PostgreSQL the clock says that it cannot move", async () => {
  const { clock } = await inProcess({ agents: { desk: { model: "claude-sonnet-5-6" } } });
  await expect(clock.advance("1h")).rejects.toThrow("PostgreSQL keeps its own time");
});
