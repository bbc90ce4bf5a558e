// The pages on approvals, sign-on and the sandbox that open with a config of their own.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { blocksOf } from "../support/docs.ts";
import { startIssuer } from "../support/issuer.ts";
import { startMail } from "../support/mail.ts";
import { opening, serveExample } from "../support/manual.ts";
import { obey, openRunner } from "../support/session.ts";
import { pressButton, SLACK, startSlack } from "../support/slack.ts";
import { until } from "../support/until.ts";

const refund = (amount: number, order = "A-1") => ({ calls: [{ tool: "refund", input: { order, amount } }] });
const allow = { result: "allow" } as const;

/** Puts a stand-in in the place of an outside service. It fails if the page names that service in another way. */
function swap(code: string, from: string, to: string): string {
  expect(code).toContain(from);
  return code.replaceAll(from, to);
}

async function openChat(config: string, vars?) {
  const server = await serveExample(config);
  const session = await (await server.as({ user: "alice", vars })).session("support");
  return { server, session, holder: (user: string, role: string) => server.as({ user, roles: [role] }) };
}

test("approvers: $6,000 needs two people with a manager among them, and $500 escalates in four hours", async () => {
  const { server, session, holder } = await openChat(opening("docs/approvers.md").ts[0]);
  const [max, dana, dev] = [
    await holder("max", "manager"),
    await holder("dana", "director"),
    await holder("dev", "director"),
  ];
  server.model.script([refund(6000), "Done.", refund(6000, "A-2"), "Done.", refund(500)]);

  await session.send("Refund $6,000.");
  expect((await session.decide(allow, max)).stopReason).toBe("requires_action");
  expect((await session.decide(allow, dana)).calls[0].result).toBe("Refunded $6000, as approved by max and dana.");

  await session.send("And another.");
  await session.decide(allow, dana);
  expect((await session.decide(allow, dev)).stopReason).toBe("requires_action");
  expect((await session.decide(allow, max)).calls.at(-1).result).toContain("dana and dev and max");

  await session.send("Refund $500.");
  const [approval] = (await max.client.get("/v1/approvals?status=pending")).data;
  expect(approval).toMatchObject({ roles: ["manager"], people: 1, escalates_to: ["director"] });
  expect((Date.parse(approval.escalates_at) - Date.parse(approval.created_at)) / 3_600_000).toBeCloseTo(4, 1);
});

test("notices: the tenant's manager is mailed, and a press in Slack runs the refund", async () => {
  const [mail, slack] = [await startMail(), await startSlack()];
  let [config] = opening("docs/notices.md").ts;
  config = swap(config, "smtps://agents:password@mail.example.com", mail.url);
  config = swap(config, 'token: "xoxb-…"', `token: "${SLACK.token}", url: "${slack.url}"`);
  config = swap(config, 'signingSecret: "…"', `signingSecret: "${SLACK.signingSecret}"`);
  const { server, session } = await openChat(config, { manager_email: "mia@acme.example" });
  server.model.script([refund(300), "Done."]);
  await session.send("Refund $300.");

  expect(await until(() => mail.mails[0])).toMatchObject({
    to: ["mia@acme.example"],
    text: expect.stringContaining("amount: 300"),
    links: [expect.stringContaining("https://agents.example.com/")],
  });
  const posted = await until(() => slack.messages[0]);
  expect(posted.channel).toBe("C024BE91L");
  await pressButton(server.url, posted, "Allow", "U012AB3CD");
  await until(() => posted.says.includes("Allowed by max."));
  expect((await until(() => server.model.requests[1])).results[0].text).toBe("Refunded $300 on A-1.");
});

test("background: the chat goes on while a refund waits, and the model is told what the page shows", async () => {
  const { server, session, holder } = await openChat(opening("docs/background.md").ts[0]);
  server.model.script([refund(300), "I have asked.", "We open at nine.", "You have your refund."]);

  expect(await session.send("Refund $300.")).toMatchObject({ stopReason: "end_turn", text: "I have asked." });
  expect(server.model.requests[1].results[0].text).toMatch(/has not run.*role manager/);
  expect((await session.send("When do you open?")).text).toBe("We open at nine.");
  expect(await session.decide(allow, await holder("max", "manager"))).toMatchObject({
    calls: [{ result: "Refunded $300 on A-1." }],
    text: "You have your refund.",
  });
  const told = server.model.requests.at(-1).prompt.replace(/call_\w+/, "call_9f2c…");
  expect(told.trim()).toBe(blocksOf("docs/background.md", "text")[0].trim());
});

test("handoff: a person takes a queued session and answers, and the agent is told of it", async () => {
  const { ts, sh } = opening("docs/handoff.md");
  const { server, session, holder } = await openChat(ts[0]);
  const ask = { calls: [{ tool: "ask_for_person", input: { reason: "A broken tent" } }] };
  server.model.script([ask, "Someone will come.", "You are welcome."]);
  await session.send("My tent came broken.");

  const sam = await holder("sam", "support");
  const ran = await server.shell(swap(sh[0], "sesn_0123", session.id), { TENANTRY_KEY: sam.key });
  expect(ran).toMatchObject({ code: 0, out: expect.stringMatching(/alice.*A broken tent.*My tent came broken/s) });
  const { client } = await server.as({ user: "alice" });
  expect((await client.beta.sessions.events.list(session.id)).data).toContainEqual(
    expect.objectContaining({ person: {}, actor: "sam", content: [{ type: "text", text: "A new one ships today." }] }),
  );
  await session.send("Thanks.");
  expect(JSON.stringify(server.model.requests.at(-1).messages)).toMatch(/sam.*A new one ships today/);
});

test("allowances: a fourth refund of an order is denied, and the sixth of $100 waits for a manager", async () => {
  const { server, session, holder } = await openChat(opening("docs/allowances.md").ts[0]);
  const calls = [
    refund(100),
    refund(100),
    refund(100),
    refund(1),
    ...["B", "C", "D"].map((order) => refund(100, order)),
  ];
  server.model.script(calls);

  const turn = await session.send("Refund them all.");
  const paid = expect.stringMatching(/^Refunded \$100/);
  const denied = expect.stringContaining("goes over the allowance refund.calls.key");
  expect(turn.calls.map(({ result }) => result)).toEqual([paid, paid, paid, denied, paid, paid, undefined]);
  const { client } = await holder("max", "manager");
  expect((await client.get("/v1/approvals?status=pending")).data).toMatchObject([
    { input: { order: "D" }, allowances: [{ name: "refund.amount.user", used: "500" }] },
  ]);
});

test("sign-on: a token gives its tenant, user and roles, unless it is for another audience", async () => {
  const { ts, sh } = opening("docs/sign-on.md");
  const { auth, token } = await startIssuer();
  const server = await serveExample(swap(ts[0], "https://id.example", auth.issuer));
  await server.as({ tenant: "acme" });
  const claims = { org_id: "acme", sub: "max", realm_access: { roles: ["manager"] } };
  const answer = async (more = {}) =>
    JSON.parse((await server.shell(sh[0], { TOKEN: await token({ ...claims, ...more }) })).out);

  expect(await answer()).toMatchObject({ tenant: { id: "acme" }, user: "max", roles: ["manager"] });
  expect(await answer({ aud: "another" })).toMatchObject({ error: { type: "authentication_error" } });
});

test("security: the shell writes in its workspace, and reaches neither the config nor the server", async () => {
  const server = await serveExample(opening("docs/security.md").ts[0]);
  server.model.script(obey);
  const { sh } = await openRunner((await server.as()).client, "analyst");
  const config = join(server.project, "tenantry.config.ts");
  const connect = `curl -s -o /dev/null --noproxy '*' ${server.url}; echo "curl: $?"`;

  expect(await sh("echo 42 > answer; cat /workspace/answer")).toBe("42");
  expect(existsSync(config)).toBe(true);
  expect(await sh(`cat ${config}`)).toContain("No such file");
  expect((await server.shell(connect)).out).toBe("curl: 0\n");
  expect(await sh(connect)).toBe("curl: 7");
});
