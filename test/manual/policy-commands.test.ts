// The gate's page opens with a config. The pages that open with commands run them against it, each in a tenant of its own.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { opening, serveExample } from "../support/manual.ts";
import { until } from "../support/until.ts";

const [config] = opening("docs/gate.md").ts;
let server;
beforeAll(async () => {
  server = await serveExample(config);
  server.model.script(({ prompt, results }) =>
    results.length > 0 ? "Done." : { calls: [{ tool: "refund", input: { order: "A-1", amount: Number(prompt) } }] },
  );
});

/** Alice's session, in which a number asks for a refund of that much. `run` puts this tenant in Acme's place. */
async function openShop(tenant: string) {
  const as = (user: string, ...roles: string[]) => server.as({ tenant, user, roles });
  const alice = await as("alice");
  async function run(commands: string, user?): Promise<string> {
    const ran = await server.shell(commands.replaceAll("acme", tenant), user && { TENANTRY_KEY: user.key });
    expect(ran).toMatchObject({ code: 0 });
    return ran.out;
  }
  return { as, alice, run, session: await alice.session("support") };
}

const resultsOf = async ({ client }, { id }) =>
  (await client.beta.sessions.events.list(id, { types: ["agent.mcp_tool_result"] })).data;

test("gate: $20 runs, $20,000 is denied, and $500 waits for a manager who may change it", async () => {
  const { as, session } = await openShop("gate");
  expect((await session.send("20")).calls).toMatchObject([{ result: "Refunded $20 on A-1." }]);
  await session.send("20000");
  expect(server.model.requests.at(-1).results).toMatchObject([
    { isError: true, text: expect.stringContaining("Over the limit.") },
  ]);
  expect((await session.send("500")).stopReason).toBe("requires_action");
  const turn = await session.decide({ result: "allow", input: { amount: 400 } }, await as("max", "manager"));
  expect(turn.calls[0].result).toContain("Refunded $400 on A-1.");
});

test("inbox: a manager lists a waiting refund, and allows it for $300", async () => {
  const { as, alice, run, session } = await openShop("inbox");
  const [id] = (await session.send("500")).events.at(-1).stop_reason.event_ids;
  const out = await run(opening("docs/inbox.md").sh[0].replace("sevt_0123", id), await as("max", "manager"));
  expect(out).toMatch(new RegExp(`${id} +alice +refund +.*500`));
  expect(JSON.stringify(await until(async () => (await resultsOf(alice, session))[0]))).toContain("Refunded $300");
});

test("replay: a lower threshold would have had a refund of $80 wait, and one of $20 run as before", async () => {
  const { run, session } = await openShop("replay");
  await session.send("20");
  await session.send("80");
  writeFileSync(join(server.project, "next.config.ts"), config.replace("amount > 100", "amount > 50"));
  const out = await run(opening("docs/replay.md").sh[0]);
  expect(out).toMatch(/"amount":80.* allow +ask manager/);
  expect(out).toMatch(/tools\.refund\.approval +allow +ask +1\n/);
  expect(out).toContain("The verdict would change on 1 of 2 calls.");
});

test("authority: Alice is locked out and her approval cancelled, and a refund that a manager allows is denied", async () => {
  const { as, alice, run, session } = await openShop("authority");
  const [max, bobs] = [await as("max", "manager"), await (await as("bob")).session("support")];
  const [id] = (await session.send("500")).events.at(-1).stop_reason.event_ids;
  await bobs.send("500");
  await run(opening("docs/authority.md").sh[0]);

  await expect(alice.client.get("/v1/me")).rejects.toMatchObject({ status: 403 });
  await until(async () => (await max.client.get(`/v1/approvals/${id}`)).status === "cancelled");
  expect((await bobs.decide({ result: "allow" }, max)).calls).toMatchObject([
    { isError: true, result: expect.stringContaining("switched refund off") },
  ]);
});

test("audit: an admin lists a refund, and finds the log intact", async () => {
  const { as, run, session } = await openShop("audit");
  await session.send("20");
  const out = await run(opening("docs/audit.md").sh[0], await as("ada", "admin"));
  expect(out).toMatch(/alice +call\.finished +succeeded .*refund +.*"amount":20/);
  expect(out).toMatch(/All \d+ records are intact/);
});

test("erasure: the export has Alice's session, and then her session, her key and her name are gone", async () => {
  const { as, alice, run, session } = await openShop("erasure");
  const { client } = await as("ada", "admin");
  const log = async () => JSON.stringify(await client.get("/v1/audit"));
  await session.send("20");
  expect(await log()).toContain("alice");
  await run(opening("docs/erasure.md").sh[0]);

  const { sessions } = JSON.parse(readFileSync(join(server.project, "alice.json"), "utf8"));
  expect(JSON.stringify(sessions)).toContain("Refunded $20 on A-1.");
  await expect(client.beta.sessions.retrieve(session.id)).rejects.toMatchObject({ status: 404 });
  await expect(alice.client.get("/v1/me")).rejects.toMatchObject({ status: 401 });
  expect(await log()).not.toContain("alice");
});

test("budgets: a tenant stops once it has spent $100, and goes on when its budget is raised", async () => {
  const { run, session } = await openShop("budgets");
  const [commands] = opening("docs/budgets.md").sh;
  expect(await run(commands)).toMatch(/budgets +\S+ +100 +0\.0000 +100\.0000/);

  server.model.script([{ text: "That was dear.", usage: { output_tokens: 20_000_000 } }, "Back again."]);
  await session.send("Hello.");
  expect((await session.send("Hello?")).stopReason).toBe("budget_reached");
  await run(commands.replace("100", "1000").split("\n")[0]);
  await until(() => server.model.requests.at(-1).prompt === "Hello?");
});
