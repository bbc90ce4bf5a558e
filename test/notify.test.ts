import { Webhook } from "standardwebhooks";
import { beforeAll, expect, test } from "vitest";
import { email, slack } from "../src/index.ts";
import { findApproval, readBackground } from "../src/notify/read.ts";
import { MAX_LATER } from "../src/notify/wording.ts";
import { embeddedDatabases } from "./support/database.ts";
import { connect, decide, loopbackServer, message, metric, order, query, until } from "./support/index.ts";
import { startMail } from "./support/mail.ts";
import { pressButton, SLACK, startSlack } from "./support/slack.ts";
import { openTill, payer } from "./support/till.ts";

const CONSOLE = "https://agents.example/desk/";
const STAFF = {
  UMIA: { user: "mia", roles: ["manager"] },
  UMAX: { user: "max", roles: ["manager"] },
  UANN: { user: "ann", roles: ["manager"] },
  UBOB: { user: "bob", roles: ["clerk"] },
};
const OTHER_SECRET = "another-app's-secret";

const [paid, notices, faults] = [[], [], {}];
let server;
let chat;
let mail;
beforeAll(async () => {
  [chat, mail] = [await startSlack(), await startMail()];
  const pay = payer(paid);
  const app = { token: SLACK.token, url: chat.url, approver: ({ slackUser }) => STAFF[slackUser] };
  server = await openTill(
    {
      refund: pay({ approval: { by: "manager", editable: ["amount"] } }),
      wire: pay({ approval: { by: "manager", people: 2, editable: ["amount"] } }),
      lapse: pay({ approval: { by: "manager", escalate: { after: "1h", to: "director" }, expires: "2h" } }),
      later: pay({ approval: { by: "manager", wait: "background" } }),
      confirm: pay({ approval: { escalate: { after: "1h", to: "manager" } } }),
    },
    {
      publicUrl: "https://agents.example/desk",
      privateHosts: ["127.0.0.1"],
      notify: [
        slack({ ...app, signingSecret: SLACK.signingSecret, to: ({ tenant, role }) => tenant.vars[`slack_${role}`] }),
        slack({ ...app, signingSecret: OTHER_SECRET, to: [] }),
        slack({
          ...app,
          signingSecret: SLACK.signingSecret,
          to: ({ tenant }) => tenant.vars.guests,
          approver: () => null,
        }),
        email({
          smtp: mail.url,
          from: "Agents <agents@saas.example>",
          to: ({ tenant, role }) => tenant.vars[`mail_${role}`],
          digest: { after: 3, every: "1h" },
        }),
        async (notice) => {
          await faults[notice.tenant.id]?.(notice);
          notices.push(notice);
        },
      ],
    },
  );
});

let count = 0;
/** A tenant with a Slack channel and an address for each role. */
async function openShop(vars = {}) {
  const n = ++count;
  const [channel, address] = [`C${n}`, `mia@shop${n}.example`];
  const others = { slack_director: `UDAN${n}`, mail_director: `dan@shop${n}.example` };
  const shop = await server.shop({ slack_manager: channel, mail_manager: address, ...others, ...vars });
  const posts = (place = channel) => chat.messages.filter((each) => each.channel === place);
  const told = () => notices.filter(({ tenant }) => tenant.id === shop.tenant);
  return {
    ...{ ...shop, n, channel, address, posts, told },
    types: () => told().map(({ type }) => type.replace("approval.", "")),
    /** The nth message of its channel, as it is once it says this. */
    post: async (says: string, nth = 0) => ({
      ...(await until(() => posts()[nth]?.says.includes(says) && posts()[nth])),
    }),
    paid: () => paid.filter(({ tenant }) => tenant.id === shop.tenant),
  };
}

/** Presses, and gives what only that user is told. */
async function refusal(post, label: string, user: string, signing = {}) {
  const before = chat.whispers.length;
  expect((await pressButton(server.url, post, label, user, signing)).status).toBe(200);
  const whisper = await until(() => chat.whispers[before]);
  expect(whisper).toMatchObject({ channel: post.channel, user });
  return whisper.says;
}

const sql = (text: string) => query(server.databaseUrl, text);
const jobsOf = (tenant: string) => `tenantry_jobs.job where group_id = '${tenant}' and name like 'deliver-%'`;
const drained = ({ tenant }) =>
  until(async () => (await sql(`select from ${jobsOf(tenant)} and state < 'completed'`)).length === 0);

test("a refund is told by Slack, e-mail and a function, and a Slack button pays it under the rules of any decision", async () => {
  const shop = await openShop({ guests: "CGUESTS" });
  const { id, session } = await shop.park(["refund", { amount: 500, order: "A-1" }]);
  const link = `${CONSOLE}?tenant=${shop.tenant}#/approvals/${id}`;
  const post = await shop.post("It waits for a decision.");
  const [letter] = await until(() => mail.to(shop.address).length > 0 && mail.to(shop.address));
  for (const part of [
    "ann asks for refund",
    "amount: 500",
    'order: "A-1"',
    "the role manager",
    "The agent was answering",
  ])
    for (const text of [post.says, letter.text]) expect(text).toContain(part);
  expect([post.links, letter.links]).toEqual([[link], [link]]);
  expect(letter.subject).toBe(`Approval needed: refund at ${shop.tenant}`);
  expect(await until(() => shop.told()[0])).toMatchObject({
    type: "approval.requested",
    tenant: { id: shop.tenant, vars: { slack_manager: shop.channel } },
    approval: {
      id,
      session_id: session.id,
      status: "pending",
      tool: "refund",
      input: { amount: 500 },
      requested_by: "ann",
    },
    url: link,
  });

  for (const signing of [{ secret: "guessed" }, { ageSeconds: 400 }, { alter: (body) => body.replace("UBOB", "UMIA") }])
    expect((await pressButton(server.url, post, "Allow", "UBOB", signing)).status).toBe(401);
  expect((await pressButton(server.url, post, "Allow", "UMIA", { alter: (body) => body.repeat(200) })).status).toBe(
    413,
  );
  expect(await refusal(post, "Allow", "UEVE")).toContain("is not linked");
  const ofGuests = await until(() => shop.posts("CGUESTS")[0]);
  expect(await refusal(ofGuests, "Allow", "UMIA"), "each entry's own approver judges").toContain("is not linked");
  expect(await refusal(post, "Allow", "UBOB")).toContain("not yours to decide");
  expect(await refusal(post, "Allow", "UANN")).toContain("who did not ask for it");
  expect(await refusal(post, "Allow", "UMIA", { secret: OTHER_SECRET })).toContain("no longer exists");
  await shop.admin.post(`/v1/tenants/${shop.tenant}/users/max/suspension`);
  expect(await refusal(post, "Allow", "UMAX")).toContain("suspended");
  expect(shop.paid()).toEqual([]);

  expect((await pressButton(server.url, post, "Allow", "UMIA")).status).toBe(200);
  expect(await until(() => shop.paid()[0])).toMatchObject({ amount: 500, approvedBy: ["mia"] });
  expect((await shop.post("Allowed by mia.")).buttons).toEqual([]);
  expect(await refusal(post, "Deny", "UMIA")).toContain("already allowed");
  expect(await shop.list("audit", { action: "approval.decided" })).toMatchObject([{ actor: "mia", through: "slack" }]);
  await drained(shop);
  expect(shop.told()[1]).toMatchObject({
    type: "approval.decided",
    approval: { status: "allowed", decided_by: "mia" },
  });
  expect([shop.told().length, shop.posts().length, mail.to(shop.address).length, shop.paid().length]).toEqual([
    2, 1, 1, 1,
  ]);
});

test("a Slack message follows another approver's edit, and its old button allows nothing", async () => {
  const shop = await openShop();
  const { id } = await shop.park(["wire", { amount: 900 }]);
  const first = await shop.post("amount: 900");
  await decide(await shop.as("max", "manager"), id, { result: "allow", input: { amount: 9000 } });
  const edited = await shop.post("Edited and allowed by max. It needs 1 more.");
  expect(edited.says).toContain("amount: 9000");
  expect(await refusal(first, "Allow", "UMIA")).toContain("has edited this call");
  await pressButton(server.url, edited, "Deny", "UMIA");
  await shop.post("Denied by mia.");
  await drained(shop);
  expect([shop.types(), shop.paid()]).toEqual([["requested", "decided"], []]);
});

test("a message from the customer stops an Allow in Slack until it is shown, and is in the next call's notice", async () => {
  const shop = await openShop();
  const session = await shop.open();
  await session.post(order(["refund", { amount: 1 }], ["refund", { amount: 2 }]));
  const stale = await shop.post("amount: 1");
  await session.post(message("Do not refund!"));
  expect(await refusal(stale, "Allow", "UMIA")).toContain("A message has been sent");
  const current = await shop.post("It had not read this message: “Do not refund!”");
  expect(shop.paid()).toEqual([]);
  await pressButton(server.url, current, "Allow", "UMIA");
  await shop.post("It had not read this message: “Do not refund!”", 1);
  expect(await shop.list("approvals")).toMatchObject([{ status: "allowed" }, { conversation: { messages_since: 1 } }]);
});

test("a notice counts just the messages that it has read, whenever one arrives, and quotes the first few", async () => {
  const shop = await openShop();
  const { id, session } = await shop.park(["refund", { amount: 1 }]);
  const { queries } = embeddedDatabases.get(server.databaseUrl);
  const approval = await findApproval(queries, shop.tenant, id);
  const executor = queries.withoutPlugins().getExecutor();
  const execute = executor.executeQuery.bind(executor);
  executor.executeQuery = (...given) => execute(...given).finally(() => session.post(message("Wait!")));
  const interrupted = { getExecutor: () => executor };
  for (let sent = 0; sent <= MAX_LATER + 1; sent++)
    expect((await readBackground(interrupted, approval)).later).toEqual({
      count: sent,
      first: Array(Math.min(sent, MAX_LATER)).fill("Wait!"),
    });
});

test("escalation and reassignment tell only those who are new, and expiry rewrites every message", async () => {
  const shop = await openShop({ mail_auditor: "Al@audit.example; al@AUDIT.example,\r\n zoe@audit.example" });
  const { id } = await shop.park(["lapse", { amount: 1 }]);
  const comeDue = (column) => sql(`update tenantry.approvals set ${column} = now() where id = '${id}'`);
  await shop.post("It expires at");
  await comeDue("escalates_at");
  await until(() => shop.types().includes("escalated"));
  await drained(shop);
  await shop.as("al", "auditor");
  await shop.admin.post(`/v1/approvals/${id}/reassign`, { body: { roles: ["auditor"] } });
  await drained(shop);
  await comeDue("expires_at");
  await shop.post("Expired");
  await drained(shop);
  expect(shop.types()).toEqual(["requested", "escalated", "escalated", "expired"]);
  expect([...shop.posts(), ...shop.posts(`DDAN${shop.n}`)]).toMatchObject(
    Array(2).fill({ says: expect.stringContaining("Expired"), buttons: [] }),
  );
  const recipients = mail.mails.filter(({ text }) => text.includes(id)).map(({ to }) => String(to).toLowerCase());
  expect(recipients).toEqual([shop.address, `dan@shop${shop.n}.example`, "al@audit.example", "zoe@audit.example"]);
});

test("someone whose mail failed is told when the approval comes back to their role", async () => {
  const shop = await openShop();
  let tries = 0;
  mail.hooks.before = async ({ to }) =>
    to.includes(shop.address) && ++tries === 1 && Promise.reject(new Error("Later"));
  const { id } = await shop.park(["refund", {}]);
  await until(() => tries === 1);
  for (const roles of [["admin"], ["manager"]]) {
    await shop.as("mia", "manager");
    await shop.admin.post(`/v1/approvals/${id}/reassign`, { body: { roles } });
    await drained(shop);
  }
  expect(mail.to(shop.address)).toHaveLength(1);
});

test("users' text makes no mention, link or header, and a call that is shown in part has no Allow", async () => {
  const shop = await openShop();
  const nasty =
    "<!channel> <@UMIA> <https://evil.example|Open its card> www.evil.example\r\nBcc: eve@evil.example\u202e 300.50";
  await shop.park(["refund", { order: nasty }], await shop.as("<!here> evil.example"));
  await shop.park(["refund", { order: "𝒳".repeat(50_000) }]);
  const [post, long] = [await shop.post("Bcc"), await shop.post("The rest is on the card", 1)];
  const [letter] = await until(() => mail.to(shop.address).length === 2 && mail.to(shop.address));
  expect(post).toMatchObject({ markup: [], links: [expect.stringContaining(CONSOLE)], unfurl_links: "false" });
  expect(letter).toMatchObject({ to: [shop.address], html: false, links: post.links });
  expect(letter.headers.has("bcc")).toBe(false);
  for (const text of [post.says, letter.text]) {
    expect(text).toContain("<!channel> <@UMIA> <https[:]//evil[.]example|Open its card>");
    expect(text).toContain("⟨U+202E⟩ 300.50");
    expect(text).not.toMatch(/evil\.example|^Bcc/m);
  }
  expect([post, long].map(({ buttons }) => buttons.map(({ text }) => text.text))).toEqual([
    ["Allow", "Deny"],
    ["Deny"],
  ]);
  expect(chat.refused).toEqual([]);
});

test("a channel that hangs, fails or asks for a pause delays no other, no tenant and no turn, and is tried again", async () => {
  const [shop, other] = [await openShop({ mail_manager: "nobody@down.example, mia@down.example" }), await openShop()];
  let fail;
  const tried = [];
  faults[shop.tenant] = (notice) => tried.push(notice.id) === 1 && new Promise((_, reject) => (fail = reject));
  chat.limited.add(shop.channel);
  await shop.park(["refund", { amount: 1 }]);
  await other.park(["refund", { amount: 2 }]);
  await until(() => fail && mail.to("mia@down.example")[0] && other.told()[0] && other.posts()[0]);
  expect(shop.told()).toEqual([]);

  fail();
  expect((await until(() => shop.told()[0])).id).toBe(tried[0]);
  await shop.post("amount: 1");
  const [limited, next] = chat.calls.filter(({ channel }) => channel === shop.channel);
  expect(next.at - limited.at, "Retry-After").toBeGreaterThanOrEqual(5000);
  await until(async () => (await metric(server, 'deliveries_total{channel="email",outcome="failed"}')) >= 2);
  expect(mail.to("mia@down.example")).toHaveLength(1);
});

test("a flood becomes one digest of what still waits, and holds back no other tenant's notice to that person", async () => {
  const vars = { mail_manager: "staff@saas.example", slack_manager: "" };
  const [shop, quiet] = [await openShop(vars), await openShop(vars)];
  const session = await shop.open();
  await session.post(order(...Array.from({ length: 4 }, (_, amount) => ["later", { amount }])));
  const rows = (state) =>
    sql(`select approval_id from tenantry.sent_notices where tenant_id = '${shop.tenant}' and state = '${state}'`);
  await until(async () => (await rows("held")).length === 1 && (await rows("sent")).length === 3);
  await quiet.park(["refund", { amount: 1 }]);
  await until(() => mail.to(vars.mail_manager).length === 4);

  // As after a restore, which has the held approvals and no job.
  await sql(`delete from ${jobsOf(shop.tenant)} and data->>'type' = 'digest'`);
  await shop.park(["refund", { amount: 1 }]);
  await until(async () => (await rows("held")).length === 2);

  const [{ approval_id: decided }] = await rows("held");
  await decide(await shop.as("mia", "manager"), decided, { result: "deny" });
  // Each call takes a while to make, so the rest of the flood is copied.
  await sql(`with held as (select * from tenantry.sent_notices where state = 'held' and approval_id <> '${decided}'), copies as (
      insert into tenantry.approvals (id, tenant_id, session_id, tool_use_id, call_id, agent_id, owner, requested_by, requesters, role, request)
      select id || n, a.tenant_id, session_id, tool_use_id, call_id, agent_id, owner, requested_by, requesters, role, request
      from tenantry.approvals a join held on id = approval_id, generate_series(1, 22) n)
    insert into tenantry.sent_notices select channel, approval_id || n, recipient, tenant_id, state, notice_id, null, at from held, generate_series(1, 22) n`);
  await sql(`update ${jobsOf(shop.tenant).replace("where", "set start_after = now() where")}`);
  await drained(shop);
  const [digest, ...more] = mail.to(vars.mail_manager).slice(4);
  expect([digest.subject, more]).toEqual([`23 more approvals wait at ${shop.tenant}`, []]);
  expect([digest.links.length, digest.links.at(-1)]).toEqual([21, `${CONSOLE}?tenant=${shop.tenant}#/approvals`]);
  expect(digest.text).toContain("And 3 more.");
  expect(digest.text).not.toContain(decided);
});

test("a deleted session's notice is still told, without its content, and a user's own approval goes to a role only once it escalates", async () => {
  const shop = await openShop();
  const { session, id } = await shop.park(["refund", { order: "private" }]);
  const post = await shop.post("private");
  await shop.ann.beta.sessions.delete(session.id);
  expect((await shop.post("Its conversation was deleted.")).says).not.toContain("private");
  expect(await refusal(post, "Allow", "UMIA")).toContain("no longer exists");
  const own = await shop.park(["confirm", {}]);
  await drained(shop);
  expect(shop.told()[1]).toMatchObject({
    type: "approval.cancelled",
    approval: { id, status: "cancelled", tool: "refund" },
  });
  expect(JSON.stringify([shop.told()[1], await sql(`select data from ${jobsOf(shop.tenant)}`)])).not.toMatch(
    /private|ann/,
  );
  expect([shop.types(), shop.posts().length]).toEqual([["requested", "cancelled", "requested"], 1]);

  await sql(`update tenantry.approvals set escalates_at = now() where id = '${own.id}'`);
  await shop.post("It waits", 1);
  await decide(shop.ann, own.id);
  await shop.post("Allowed by ann.", 1);
});

test("the operator's webhook hears of every tenant's approvals, and a tenant's only of its own", async () => {
  const [shop, other] = [await openShop(), await openShop()];
  const receiver = await loopbackServer((_, response) => response.writeHead(204).end());
  const enabled_events = ["approval.requested", "approval.updated", "approval.decided", "session.updated"];
  const { webhooks } = connect(server.url, server.operatorKey).beta.organization;
  const hooks = {
    "/all": await webhooks.create({ url: `${receiver.url}/all`, enabled_events }),
    "/own": await shop.admin.beta.organization.webhooks.create({ url: `${receiver.url}/own`, enabled_events }),
  };
  const heard = (path) =>
    receiver.requests
      .filter(({ url }) => url === path)
      .map(({ body, headers }) => new Webhook(hooks[path].signing_secret).verify(body, headers).data);
  const [{ id, session }] = [await shop.park(["wire", {}]), await other.park(["refund", {}])];
  for (const user of ["mia", "max"]) await decide(await shop.as(user, "manager"), id);
  await shop.ann.beta.sessions.update(session.id, { title: "Paid" });
  await until(() => receiver.requests.length === 9);

  const approval = { id, approval_id: id, session_id: session.id, organization_id: shop.tenant };
  const own = [
    { ...approval, type: "approval.requested", status: "pending" },
    { ...approval, type: "approval.updated", status: "pending" },
    { ...approval, type: "approval.decided", status: "allowed" },
    { type: "session.updated", id: session.id },
  ].map((each) => expect.objectContaining(each));
  expect(heard("/own")).toEqual(expect.arrayContaining(own));
  expect(heard("/all")).toEqual(
    expect.arrayContaining([...own, expect.objectContaining({ organization_id: other.tenant })]),
  );

  expect((await webhooks.list()).data.map((each) => each.id)).toEqual([hooks["/all"].id]);
  await expect(shop.admin.beta.organization.webhooks.retrieve(hooks["/all"].id)).rejects.toThrow("404");
  await expect(webhooks.retrieve(hooks["/own"].id)).rejects.toThrow("404");
  expect(await webhooks.update(hooks["/all"].id, { state: "disabled" })).toMatchObject({ state: "disabled" });
  await webhooks.delete(hooks["/all"].id);
  expect((await webhooks.list()).data).toEqual([]);
});
