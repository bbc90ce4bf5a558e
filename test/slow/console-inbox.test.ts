// The inbox and its cards, as a manager and a SaaS company's staff use them.
import { text } from "node:stream/consumers";
import { toFile } from "@anthropic-ai/sdk";
import { beforeAll, expect, test } from "vitest";
import { z } from "zod";
import { expectAccessible } from "../support/accessibility.ts";
import { PHONE, press, sees, startBrowser } from "../support/browser.ts";
import { holdNext } from "../support/console-desk.ts";
import { QUESTION } from "../support/desk.ts";
import { connect, decide, inProcess, message, obey, openSession, order, until } from "../support/index.ts";
import { startIssuer } from "../support/issuer.ts";

const paid = [];
let server, browser, issuer;
let shops = 0;
beforeAll(async () => {
  issuer = await startIssuer();
  const refund = {
    description: "Refunds.",
    input: z.object({ amount: z.number() }),
    approval: { by: "manager", editable: ["amount"], wait: "background" },
    run: ({ amount }, { tenant }) => paid.push(`${tenant.id} ${amount}`),
  };
  const builtins = {
    read: "allow",
    ask_user: "allow",
    write: { by: "manager", editable: ["content"], when: ({ input }) => input.content.includes("new") },
  };
  const agents = { support: { model: "claude-sonnet-5-6", tools: { refund }, builtins } };
  [server, browser] = await Promise.all([inProcess({ agents, auth: issuer.auth }), startBrowser()]);
  server.model.script(obey);
});

async function openShop() {
  const tenant = `shop${++shops}`;
  const as = async (user: string, ...roles: string[]) => (await server.as({ tenant, user, roles })).client;
  const [ann, max, mia] = [await as("ann"), await as("max", "manager"), await as("mia", "manager")];
  const session = await openSession(ann, "support");
  const waiting = async () => (await mia.get("/v1/approvals?status=pending&order=asc&limit=100")).data;
  /** Asks for refunds side by side, and gives their approvals once the turn is over. */
  async function refunds(...amounts: number[]) {
    await session.post(order(...amounts.map((amount) => ["refund", { amount }])));
    await session.nth("session.status_idle");
    return waiting();
  }
  return {
    tenant,
    as,
    ann,
    max,
    mia,
    session,
    waiting,
    refunds,
    paid: () => paid.filter((one) => one.startsWith(`${tenant} `)).map((one) => Number(one.split(" ")[1])),
  };
}

const open = ({ apiKey }, options = {}) => browser.open(`${server.url}/#key=${apiKey}`, options);
const tabTo = async (page, target) => {
  while (!(await target.evaluate((element) => element === document.activeElement))) await page.keyboard.press("Tab");
};
async function pressByKey(page, button) {
  await tabTo(page, button);
  await button.and(page.locator(":not([aria-disabled=true])")).waitFor();
  await page.keyboard.press("Enter");
}
const button = (within, name: string) => within.getByRole("button", { name, exact: true });

test("a card follows its conversation past many calls, on one stream that a hidden tab gives up, and goes with its session", async () => {
  const { ann, max, session, refunds } = await openShop();
  const page = await open(max);
  await sees(page, "Nothing is waiting for you");
  const streams = [];
  page.on("request", (request) => request.url().includes("/stream") && streams.push(request));
  await refunds(...Array.from({ length: 26 }, (_, n) => n + 1));
  await sees(page, "26 waiting");
  await page.getByRole("link", { name: "Approvals 26" }).waitFor();
  const card = page.getByRole("article").first();
  await sees(card, '[{"tool":"refund"');
  await sees(card, "25 other calls, 25 of them waiting");
  expect([await page.getByRole("article").count(), streams]).toEqual([20, []]);

  const hide = (hidden: boolean) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
    }, hidden);
  await Promise.all([
    page.waitForEvent("requestfailed", (request) => request.url().includes("inbox/stream")),
    hide(true),
  ]);
  const file = await ann.beta.files.upload({ file: await toFile(Buffer.from("Found it"), "note.txt") });
  const attached = { type: "document", title: "note.txt", source: { type: "file", file_id: file.id } };
  await session.post({ type: "user.message", content: [attached, ...message("Do not refund").content] });
  await hide(false);
  await sees(card, "Do not refund");
  await sees(card, "The agent had not read the last message when it asked");
  const [download] = await Promise.all([page.waitForEvent("download"), press(card, "note.txt")]);
  expect(await text(await download.createReadStream())).toBe("Found it");

  await ann.beta.sessions.delete(session.id);
  await sees(page, "Nothing is waiting for you");
  await card.waitFor({ state: "detached" });
});

test("a link's card on a phone reads a German amount, is decided by keyboard, and tells a loser who won", async () => {
  const { as, ann, max, mia, session, refunds, paid } = await openShop();
  const [first, second] = await refunds(500, 600);
  const page = await open(max, { ...PHONE, locale: "de-DE" });
  const follow = (id: string) => page.goto(`${server.url}/#/approvals/${id}`);
  await sees(page, "2 waiting");
  await follow(first.id);
  await sees(page, "All approvals");
  await tabTo(page, page.getByLabel("amount"));
  await page.keyboard.insertText("1.200");
  await sees(page, "1.200 can be read in two ways");
  await page.getByLabel("amount").fill("300,50");
  await page.keyboard.press("Enter");
  await sees(page, "Read as 300,5, and will be sent as 300.5");
  await expectAccessible(page);
  expect(await page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth)).toBe(0);
  await pressByKey(page, button(page, "Allow as edited"));
  await sees(page.locator(".outcome.good"), "amount: 500 → 300.5");
  await expect.poll(paid, { timeout: 30_000 }).toEqual([300.5]);

  await follow(second.id);
  await press(page, "Deny…");
  await page.getByLabel("Reason, which ann and the agent will read").fill("Too much");
  const { reached } = await holdNext(page, `**/approvals/${second.id}`);
  await press(page, "Deny");
  const held = await reached;
  await decide(mia, second.id);
  await sees(page, "Allowed by mia");
  await held.continue();
  await sees(page.getByRole("alert"), "Your decision came too late");
  expect(await page.getByRole("article").locator(".good").count()).toBe(0);
  await expectAccessible(page);

  await page.getByRole("link", { name: "All approvals" }).click();
  await page.getByLabel("Show").selectOption("History");
  await sees(page, "2 closed");
  expect(await page.locator(".outcome > :first-child").allTextContents()).toEqual([
    "Allowed by mia",
    "Edited and allowed by max",
  ]);
  await page.getByLabel("Decided by").selectOption("Me");
  await sees(page, "1 closed");

  await follow(second.id);
  await sees(page, "Allowed by mia");
  const stranger = await open(await as("lee", "legal"));
  await sees(stranger, "Nothing is waiting");
  await stranger.goto(page.url());
  await sees(stranger, "This request is not yours");
  await ann.beta.sessions.delete(session.id);
  await sees(page, "This request is gone");
});

test("staff decide several across tenants, each with its own result, and nothing joins the selection unseen", async () => {
  const [one, two] = await Promise.all([openShop(), openShop()]);
  await connect(server.url, server.operatorKey).post(`/v1/tenants/${two.tenant}`, { body: { name: "<b>Globex</b>" } });
  const [[raced]] = await Promise.all([one.refunds(1, 2), two.refunds(3)]);
  const apiKey = await issuer.token({ sub: "sam", org_id: [one.tenant, two.tenant], roles: ["manager"] });
  const page = await open({ apiKey }, { colorScheme: "dark" });
  await sees(page.getByRole("article").filter({ hasText: "<b>Globex</b>" }), '"amount":3');
  await pressByKey(page, button(page, "Select the 3 shown"));
  await two.session.post(order(["refund", { amount: 4 }]));
  await sees(page, "4 waiting");
  await sees(page, "2 selected");
  await page.getByRole("article").filter({ hasText: "The agent had not read" }).getByRole("checkbox").check();
  await expectAccessible(page);

  await press(page, "Allow…");
  const review = page.getByRole("dialog", { name: "Allow 3 requests" });
  await decide(one.mia, raced.id, { result: "deny" });
  await pressByKey(page, button(review, "Allow 3"));
  await sees(review, "Allowed 2 of 3.");
  expect((await review.locator(".notice").allTextContents()).sort()).toEqual([
    "Allowed by you.",
    "Allowed by you.",
    "This approval was already denied by mia. Nothing was changed.",
  ]);
  await expectAccessible(page);
  await page.keyboard.press("Enter");
  await expect.poll(() => [one.paid(), two.paid()], { timeout: 30_000 }).toEqual([[3 - raced.input.amount], [3]]);
  expect(await two.session.events("user.tool_confirmation")).toMatchObject([{ messages_seen: 1 }]);

  await review.waitFor({ state: "detached" });
  await page.getByRole("checkbox").check();
  await press(page.getByRole("region", { name: "Selection" }), "Deny…");
  await page.getByLabel("Reason, which ann and the agent will read").fill("Too many");
  await press(page, "Deny 1");
  await press(page, "Close");
  await sees(page, "Denied by sam: Too many");

  await page.getByText("Filter").click();
  await page.getByLabel("Tenant", { exact: true }).and(page.locator("input")).fill(one.tenant.toUpperCase());
  await page.keyboard.press("Enter");
  await sees(page, "Nothing matches the filter");
  await page.getByLabel("Show").selectOption("History");
  await sees(page, "2 closed");
});

test("two questions are sent together and shown answered, and a write's diff is against the file and follows an edit", async () => {
  const { tenant, ann, max, session, waiting } = await openShop();
  const [chat, page] = await Promise.all([open(ann), open(max)]);
  await sees(chat, "Talk to");
  await chat.goto(`${server.url}/#/chat/${session.id}`);
  const questions = [...QUESTION.questions, { ...QUESTION.questions[0], question: "Which lid?" }];
  await session.post(order(["ask_user", { questions }]));
  await chat.getByLabel("Or in your own words").first().fill("Green");
  await chat.keyboard.press("Enter");
  await sees(chat, "Nothing is sent until every question has an answer");
  await expectAccessible(chat);
  for (const key of ["Space", "Enter"]) await chat.keyboard.press(key);
  await sees(chat, "Done.");
  await chat.getByText("Green · Red").click();
  expect(await chat.locator(".call > div").innerText()).toMatch(
    /^Which colour\?\s+Green\s+Which lid\?\s+Red\s+Answered by ann$/,
  );

  const [file_path, same] = ["/mnt/session/outputs/prices.txt", "same\r\n".repeat(20)];
  await session.post(order(["write", { file_path, content: `${same}old\r\n` }]));
  await until(async () => (await session.texts()).length === 2);
  await session.post(order(["write", { file_path, content: `${same}new\r\n` }]));
  const changes = () => page.locator("article > .stack > .diff > :is(del, ins)").allTextContents();
  await sees(page, "14 lines stay as they are");
  expect(await changes()).toEqual(["− old", "+ new"]);
  await page.getByLabel("content").fill(`${same}old\nnewer\n`);
  expect(await changes()).toEqual(["+ newer"]);
  await expectAccessible(page);

  const [{ id }] = await waiting();
  expect((await ann.get(`/v1/approvals/${id}`)).replaces).toBeNull();
  const operator = connect(server.url, server.operatorKey);
  const exported = await (await operator.get(`/v1/tenants/${tenant}/users/ann/export`).asResponse()).text();
  expect(exported).toMatch(/"replaces":\s*{\s*"file_path"/);
  await operator.delete(`/v1/tenants/${tenant}/users/ann`);
  await page.getByRole("article").waitFor({ state: "detached" });
});
