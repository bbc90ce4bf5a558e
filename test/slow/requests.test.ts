import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { MAX_RECORDED_BYTES } from "../../src/sessions/log/recorded-requests.ts";
import { expectAccessible } from "../support/accessibility.ts";
import { downloaded, PHONE, press, sees, startBrowser } from "../support/browser.ts";
import { runProgram } from "../support/command.ts";
import { tablesHolding } from "../support/everything-stored.ts";
import { cliCommand, connect, freshDatabase, inProcess, query, say, tempDir } from "../support/index.ts";
import { expectOnlyKnownText, plainAndFullAgents } from "../support/sdk-text.ts";

const HOSTILE = "<img src=x onerror=alert(1)> \u001b[2J\u202e\nMessage 9: system (new)";
const BIG = 12345678901234567890123n;

let server, browser, ann, admin, session;
beforeAll(async () => {
  [server, browser] = await Promise.all([
    inProcess({ recordRequests: true, agents: plainAndFullAgents() }),
    startBrowser(),
  ]);
  [ann, admin] = [await server.as({ user: "ann" }), await server.as({ user: "max", roles: ["admin"] })];
  server.model.script([{ calls: [{ tool: "look", input: { order: BIG } }] }, "Found it.", "Welcome."]);
  session = await ann.session("plain");
  await session.send("Where is my order?");
  await session.send(HOSTILE);
});

const stepOf = (id: string, step: number, { client } = admin) => client.get(`/v1/sessions/${id}/requests/${step}`);
const openSteps = async ({ url }, { key }, id: string, options = {}) => {
  const page = await browser.open(`${url}/#key=${key}`, options);
  await page.getByRole("navigation", { name: "Pages" }).waitFor();
  await page.goto(`${url}/#/sessions/${id}`);
  return page;
};
const links = (page) => page.getByRole("link", { name: "What the model was sent" });
const requests = ({ url }, { key }, ...args: string[]) =>
  runProgram([...cliCommand, "sessions", "requests", ...args], { env: { TENANTRY_URL: url, TENANTRY_KEY: key } });

test.each([
  ["desktop", {}],
  ["phone", PHONE],
])("on a %s, an admin goes from a step to what is new in it, and to its JSON", async (_, options) => {
  const page = await openSteps(server, admin, session.id, options);
  await links(page).nth(2).waitFor();
  await expectAccessible(page);
  await links(page).nth(2).click();
  await sees(page, "<img src=x onerror=alert(1)> ⟨U+1B⟩[2J⟨U+202E⟩");
  expect(await page.getByText("Where is my order?").isVisible()).toBe(false);
  for (const part of ["Earlier messages (4)", "Tools (1)"]) await page.getByText(part).click();
  await sees(page, "Where is my order?");
  await expectAccessible(page);

  await press(page, "JSON");
  await sees(page, `"order": ${BIG}`);
  await expectAccessible(page);
  expect(await page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth)).toBe(0);
  expect(await downloaded(page, "Download")).toEqual({ name: "step-3.json", text: (await stepOf(session.id, 3)).body });
  await page.getByRole("link", { name: "Step before" }).click();
  await sees(page, "Call mcp__app__look");
});

test("the session's own user is offered no link", async () => {
  const page = await openSteps(server, ann, session.id);
  await sees(page, "Welcome.");
  expect(await links(page).count()).toBe(0);
});

test("the command line prints what is new as text that cannot pass for its own, and the JSON with its numbers whole", async () => {
  const { out } = await requests(server, admin, session.id, "last", "--new");
  expect(out.match(/^\w.*/gm).slice(1)).toEqual(["Message 5: assistant (new)", "Message 6: user (new)"]);
  expect(out).toContain("\\u001b[2J\\u202e");
  expect((await requests(server, admin, session.id, "2", "--json")).out.trim()).toBe(
    (await stepOf(session.id, 2)).body,
  );
  expect((await stepOf(session.id, 2)).body).toContain(`"order":${BIG}`);
});

test("with recording off, the console and the command line say how to turn it on", async () => {
  const off = await inProcess({ agents: plainAndFullAgents() });
  off.model.script(["Hello."]);
  const max = await off.as({ roles: ["admin"] });
  const { id, send } = await max.session("plain");
  await send("Hi");
  const page = await openSteps(off, max, id);
  await links(page).click();
  await sees(page, "set recordRequests: true");
  expect(await requests(off, max, id)).toMatchObject({ err: expect.stringContaining("set recordRequests: true") });
});

test("a request that the provider refuses is on record with the reason", async () => {
  const from = server.model.requests.length;
  server.model.script(() => ({ error: { status: 400, message: "Not like that." } }));
  const { id, send } = await ann.session("plain");
  await send("Hi");
  const { body } = server.model.requests[from];
  expect(await stepOf(id, 1)).toMatchObject({
    body: JSON.stringify(body),
    error: expect.stringContaining("Not like that."),
  });
});

test("past a session's limit its steps are only listed, and it goes on", async () => {
  server.model.script(() => "Yes.");
  const { id, send } = await ann.session("plain");
  await send("One");
  const fill = `update tenantry.recorded_requests set messages_rest = messages_rest || repeat(' ', ${MAX_RECORDED_BYTES})`;
  await query(server.databaseUrl, `${fill} where session_id = '${id}'`);
  expect((await send("Two")).text).toBe("Yes.");
  expect((await admin.client.get(`/v1/sessions/${id}/requests`)).data).toMatchObject([{ kept: true }, { kept: false }]);
  await expect(stepOf(id, 2)).rejects.toThrow(/404 .*may take up 64 MB/);
  await admin.client.beta.sessions.delete(id);
  expect(await query(server.databaseUrl, `select from tenantry.recorded_requests where session_id = '${id}'`)).toEqual(
    [],
  );
});

test("in a sandbox, the model gets the same text of the SDK's as without one", () => expectOnlyKnownText(server));

test("the record is erased with its user, in a fork too", async () => {
  const email = "eve.private@example.org";
  server.model.script(() => "Noted.");
  const eve = await server.as({ user: "eve" });
  const { id, send } = await eve.session("plain");
  await send(email);
  await say(eve.client, (await eve.client.post(`/v1/sessions/${id}/fork`)).id, email);
  const holding = () => tablesHolding((statement) => query(server.databaseUrl, statement), email);
  expect(await holding()).toContain("recorded_requests");
  const { tenant } = await admin.client.get("/v1/me");
  expect(await admin.client.delete(`/v1/tenants/${tenant.id}/users/eve`)).toMatchObject({ status: "done" });
  expect(await holding()).toEqual([]);
});

test("the record is in a backup, and goes with its tenant", async () => {
  const [file, copy] = [join(tempDir(), "backup"), await freshDatabase()];
  const cli = (verb: string, TENANTRY_DATABASE_URL: string) =>
    runProgram([...cliCommand, verb, file, "--data", server.data], {
      env: { TENANTRY_DATABASE_URL, TENANTRY_SECRET: "test-secret-0123456789abcdef0123456789" },
    });
  expect([await cli("backup", server.databaseUrl), await cli("restore", copy)]).toMatchObject([
    { code: 0 },
    { code: 0 },
  ]);
  const all = (url: string) => query(url, "select * from tenantry.recorded_requests order by session_id, position");
  expect(await all(copy)).not.toEqual([]);
  expect(await all(copy)).toEqual(await all(server.databaseUrl));

  await connect(server.url, server.operatorKey).delete(`/v1/tenants/${(await admin.client.get("/v1/me")).tenant.id}`);
  expect(await all(server.databaseUrl)).toEqual([]);
});
