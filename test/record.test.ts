import { expect, test } from "vitest";
import { call, recordingProject } from "./support/recording.ts";

const ODD = "\"'` $\u007bprocess.exit(1)} */ \\ \u2028\r\n注文 مرحبا \u202e";

test("a recorded session becomes a test that passes, with its decisions, its clock and its odd texts", async () => {
  const { server, as, record, read, run } = await recordingProject();
  await server.clock.set("2031-05-06");
  const [alice, max, dora] = [await as("alice", "vip"), await as("max", "manager"), await as("dora", "director")];
  const session = await alice.session("desk", { metadata: { shop: ODD }, title: ODD });

  server.model.script([
    { text: ODD, calls: [call("lookup", ODD), call("refund", "A-1", 50_000), call("refund", "A-2", 500)] },
    { calls: [call("locate"), call("credit", "A-3"), call("credit", "A-4")] },
    "Two credits wait.",
    "One was refused.",
    "The other expired.",
  ]);
  await session.send(ODD);
  await server.clock.advance("5h");
  await session.decide({ result: "allow", input: { amount: 300 } }, dora);
  await session.answer("Lisbon");
  await session.decide({ result: "deny", deny_message: ODD }, max, { tool: "credit", input: { order: "A-4" } });
  await server.clock.advance("2d");
  expect((await session.wait()).text).toBe("The other expired.");

  const { out, err } = await record([session.id, "--out", "bad day.test.mjs"]);
  expect(err).toBe("");
  expect(out).toMatch(/a user's own words.*\n.*real tools/);
  const code = read("bad day.test.mjs");
  for (const part of [
    'roles: ["vip"], vars: { plan: "gold" }',
    'session.decide({ result: "allow", input: { amount: 300 } }, asDora)',
    'session.answer("Lisbon")',
    "Paid 300 on A-2, approved by dora. Receipt <id>.",
    "Over the limit.",
    "before its approval expired",
  ])
    expect(code).toContain(part);

  const [ran, again] = await Promise.all([run("bad day.test.mjs"), record([session.id, "--out", "bad day.test.mjs"])]);
  expect(ran.out, code).toMatch(/pass 1\n.*fail 0/);
  expect(again).toMatchObject({ code: 1, err: expect.stringContaining("already exists, so nothing was written") });
}, 180_000);
