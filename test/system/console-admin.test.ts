import { beforeAll, expect, test } from "vitest";
import { downloaded, PHONE, press, sees, startBrowser } from "../support/browser.ts";
import { callText, openDesk } from "../support/desk.ts";
import { addUser, connect } from "../support/index.ts";

let desk, browser, session;
beforeAll(async () => {
  desk = await openDesk();
  browser = await startBrowser();
  session = await desk.alice.session("support");
  await session.send(callText("pay", { order: "A-1".repeat(100), amount: 5 }));
  await session.send(callText("refund", { order: "A-1".repeat(100), amount: 500 }));
});

const open = (key: string, options = {}) => browser.open(`${desk.url}/#key=${key}`, options);
const go = (page, name: string) => page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name }).click();
const rows = (page) => page.locator("tbody tr").allTextContents();

test("a wrong key is refused with the reason, a pasted one signs in, and a user sees no admin's page", async () => {
  const page = await browser.open(desk.url);
  await page.getByLabel("Key or token").fill("wrong");
  await press(page, "Sign in");
  expect(await page.getByRole("alert").textContent()).toMatch(/key/);
  await page.getByLabel("Key or token").fill(` Bearer ${desk.alice.key} `);
  await press(page, "Sign in");
  await sees(page, "Talk to support");
  await page.goto(`${desk.url}/#/audit`);
  await sees(page, "There is no such page for you");
  await press(page, "Sign out");
  await page.getByLabel("Key or token").waitFor();
  expect(await page.evaluate("JSON.stringify([sessionStorage, localStorage])")).not.toContain(desk.alice.key);
});

test("sessions are filtered, and the timeline gives each call's duration and cost", async () => {
  const page = await open(desk.ada.key);
  await go(page, "Sessions");
  await page.getByLabel("Status").selectOption("Running");
  await sees(page, "No sessions here");
  await page.getByLabel("Status").selectOption("Idle");
  await page.locator("tbody a").click();
  await sees(page, "tokens in");
  expect(await rows(page)).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/claude-sonnet-5-6.*\d m?s\$0\.\d*[1-9]/),
      expect.stringMatching(/pay done.*\d m?s$/),
      expect.stringContaining("refund waiting"),
    ]),
  );
});

test("the audit log is filtered, verified and exported", async () => {
  const page = await open(desk.ada.key);
  await go(page, "Audit");
  await press(page, "Verify");
  await sees(page, /All \d+ records are intact/);
  await page.getByLabel("Action").fill("call.finished");
  await press(page, "Filter");
  await expect.poll(() => rows(page), { timeout: 30_000 }).toEqual([expect.stringContaining("call.finished")]);
  expect((await downloaded(page, "Export CSV")).text).toMatch(/^\ufeff"seq",.*\r\n.*"call\.finished".*\r\n$/);
  expect(JSON.parse((await downloaded(page, "Export JSON")).text)).toMatchObject([{ tool: "pay" }]);
});

test("the operator makes a tenant and a key, and sets a budget that usage is shown against", async () => {
  const page = await open(desk.operatorKey);
  await page.getByLabel("Id").fill("initech");
  await press(page, "Create tenant");
  await page.getByLabel("User").fill("peter");
  await press(page, "Create key");
  const key = await page.locator(".secret").textContent();
  expect(await connect(desk.url, key).get("/v1/me")).toMatchObject({ user: "peter", tenant: { id: "initech" } });

  await page.getByRole("combobox").selectOption("own");
  await page.getByLabel("All of its settings").fill('{ "type": "foundry", "resource": "initech", "key": "their-key" }');
  await press(page, "Change provider");
  await sees(page, /"resource":"initech"/);
  expect(await page.getByLabel("All of its settings").inputValue()).toBe("");

  await go(page, "Tenants");
  await page.getByRole("link", { name: "acme" }).click();
  await page.getByLabel("US dollars a month").fill("50");
  await press(page, "Save");
  await sees(page, "Saved.");
  await go(page, "Usage");
  await sees(page, /\$(49\.\d\d|50\.00) left of \$50\.00/);
  expect(await page.getByRole("img", { name: /Spend by day/ }).count()).toBe(1);
});

test("an admin exports and erases a user, and the audit page marks what was erased", async () => {
  const { client } = await addUser(desk, { tenant: "acme", user: "li/雷" });
  const page = await open(desk.ada.key);
  await go(page, "Usage");
  await page.getByLabel("Group by").selectOption("session");
  await sees(page, session.id);
  await go(page, "Keys");
  await page.getByLabel("Their id").fill("li/雷");
  expect(JSON.parse((await downloaded(page, "Export")).text)).toMatchObject({ user: "li/雷", keys: [{}] });
  page.once("dialog", (dialog) => dialog.accept());
  await press(page, "Erase");
  await sees(page, /Erased li\/雷/);
  await expect(client.get("/v1/me")).rejects.toMatchObject({ status: 401 });
  await go(page, "Audit");
  await sees(page, "key.created erased");
});

test("a page that fails to load says so, and tries again", async () => {
  const page = await open(desk.ada.key);
  await page.route("**/v1/agents*", (route) => route.abort(), { times: 1 });
  await go(page, "Agents");
  expect(await page.getByRole("alert").textContent()).toContain("cannot be reached");
  await press(page, "Try again");
  await sees(page, "refund (asks)");
});

test("every page fits a phone, and follows its dark theme", async () => {
  const page = await open(desk.ada.key, { ...PHONE, colorScheme: "dark" });
  for (const path of [
    "chat",
    `chat/${session.id}`,
    "approvals",
    "sessions",
    `sessions/${session.id}`,
    "grants",
    "allowances",
    "outcomes",
    "audit",
    "usage",
    "agents",
    "keys",
  ]) {
    await page.goto(`${desk.url}/#/${path}`);
    await page.reload();
    await page.locator(".page-head").waitFor();
    await page.getByText("Loading…").last().waitFor({ state: "detached" });
    const overflowing = await page.evaluate(() =>
      [...document.querySelectorAll("html, main, .scroller, .card")]
        .filter((box) => box.scrollWidth > box.clientWidth + 1)
        .map((box) => box.className || box.tagName),
    );
    expect([path, overflowing]).toEqual([path, []]);
  }
  const shade = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)[0]));
  expect(await shade()).toBeLessThan(50);
  await press(page, "Light");
  await expect.poll(shade).toBeGreaterThan(200);
});
