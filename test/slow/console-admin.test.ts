import { beforeAll, expect, test } from "vitest";
import { expectAccessible } from "../support/accessibility.ts";
import { downloaded, PHONE, press, sees, startBrowser } from "../support/browser.ts";
import { callText, openDesk } from "../support/desk.ts";
import { addUser, connect, obey } from "../support/index.ts";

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

test("a session in which a tool failed is searched for and found by its outcome, and its timeline has the error", async () => {
  const failed = await desk.max.session("support");
  const { calls } = await failed.send(callText("read", { file_path: "missing.txt" }));
  const page = await open(desk.ada.key);
  await go(page, "Sessions");
  await expect
    .poll(() => rows(page), { timeout: 30_000 })
    .toEqual([/a tool failed/, /waits for a person/].map((row) => expect.stringMatching(row)));
  await page.getByLabel("Outcome").selectOption("any failure");
  await expect.poll(() => rows(page), { timeout: 30_000 }).toEqual([expect.stringContaining("max")]);
  await page.getByRole("searchbox").fill("MISSING");
  await page.locator("tbody a").click();
  await sees(page, "A tool failed in its last turn.");
  await sees(page, calls[0].result);
  await page.goBack();
  await expect.poll(() => rows(page), { timeout: 30_000 }).toEqual([expect.stringContaining("a tool failed")]);
  expect(await page.getByRole("searchbox").inputValue()).toBe("MISSING");
});

test("the audit log is filtered, verified and exported", async () => {
  const page = await open(desk.ada.key);
  await go(page, "Audit");
  await press(page, "Verify");
  await sees(page, /All \d+ records are intact/);
  await page.getByLabel("Action").fill("call.finished");
  await page.getByLabel("Tool").fill("pay");
  await press(page, "Filter");
  await expect.poll(() => rows(page), { timeout: 30_000 }).toEqual([expect.stringContaining("call.finished")]);
  await page.getByRole("link", { name: "pay" }).click();
  await sees(page, "tokens in");
  await page.goBack();
  expect(await page.getByLabel("Action").inputValue()).toBe("call.finished");
  expect((await downloaded(page, "Export CSV")).text).toMatch(/^\ufeff"seq",.*\r\n.*"call\.finished".*\r\n$/);
  expect(JSON.parse((await downloaded(page, "Export JSON")).text)).toMatchObject([{ tool: "pay" }]);
});

test("the operator makes a tenant and a key, and sets a budget that usage is shown against", async () => {
  const page = await open(desk.operatorKey);
  await page.getByLabel("Id").fill("initech");
  await press(page, "Create tenant");
  await page.getByLabel("User").fill("peter");
  await page.getByLabel("Roles").fill("Admin");
  await page.getByLabel("Label").fill("laptop");
  await press(page, "Create key");
  const key = await page.locator(".secret").textContent();
  expect(await connect(desk.url, key).get("/v1/me")).toMatchObject({ user: "peter", tenant: { id: "initech" } });
  expect(await page.getByRole("alert").textContent()).toContain('Did you mean "admin"?');
  await page.getByRole("row", { name: `peter laptop …${key.slice(-4)}` }).waitFor();
  page.once("dialog", (dialog) => dialog.accept());
  await press(page, "Revoke");
  await sees(page, "No keys yet");
  expect(await page.locator(".secret").count()).toBe(0);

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

test("a tenant's form refuses what would be rounded or would undo another's change, and keeps what was typed", async () => {
  const operator = connect(desk.url, desk.operatorKey);
  const path = "/v1/tenants/globex";
  await operator.post("/v1/tenants", { body: { id: "globex" } });
  const page = await open(desk.operatorKey);
  await page.getByRole("link", { name: "globex" }).click();
  const refused = async (label: string, typed: string, cause: string) => {
    await page.getByLabel(label).fill(typed);
    await page.getByLabel("Name").press("Enter");
    await page.getByRole("alert").getByText(cause).waitFor();
    expect(await page.getByLabel(label).inputValue()).toBe(typed);
  };
  await refused("Variables", '{"id": 12345678901234567890}', "The number 12345678901234567890 is too large");
  await refused("Variables", '{"id": {}}', "Variables, as JSON (id): Give text");
  await page.getByLabel("Variables").fill('{"id": "12345678901234567890"}');
  await refused("Turns at once", "1,000", "Turns at once: 1,000 can be read in two ways");
  await page.getByLabel("Turns at once").fill("");
  await refused("US dollars a month", "1.200", "1.200 can be read in two ways");
  await page.getByLabel("US dollars a month").fill("");
  await refused("Turns at once", "0", "Turns at once: Give a number of at least 1.");
  await operator.post(path, { body: { limits: { usd_per_month: 7 }, vars: { plan: "pro" } } });
  await refused("Turns at once", "３", "US dollars a month is now 7.");
  expect((await operator.get(path)).vars).toEqual({ plan: "pro" });
  await press(page, "Save");
  await sees(page, "Saved.");
  expect(await operator.get(path)).toMatchObject({
    limits: { usd_per_month: 7, concurrent_turns: 3 },
    vars: { id: "12345678901234567890", plan: "pro" },
  });

  await page.getByRole("link", { name: "Audit log" }).click();
  await sees(page, "tenant.updated");
  await press(page, "Verify");
  await sees(page, "All 4 records are intact");
  expect((await downloaded(page, "Export CSV")).text).toMatch(/"audit\.read".*\r\n.*"audit\.verified".*\r\n$/);
});

test("usage shows a budget that was lowered after sign-in, the sessions that it stops, and tokens with the cache", async () => {
  const boss = await desk.as({ tenant: "hooli", user: "gavin", roles: ["admin"] });
  const limit = (usd_per_month) =>
    connect(desk.url, desk.operatorKey).post("/v1/tenants/hooli", { body: { limits: { usd_per_month } } });
  await limit(100);
  const chat = await boss.session("support");
  const usage = { input_tokens: 1000, cache_read_input_tokens: 200_000, cache_creation_input_tokens: 30_000 };
  desk.model.script([{ text: "Hello.", usage }]);
  await chat.send("Hi").finally(() => desk.model.script(obey));
  const page = await open(boss.key);
  await sees(page, "Talk to support");
  await limit(0.01);
  expect((await chat.send("Again")).stopReason).toBe("budget_reached");
  await go(page, "Usage");
  await sees(page, "Nothing left of $0.01");
  await sees(page, "The monthly budget of $0.01 is spent");
  await page.getByRole("row", { name: "gavin 1 231,000 200,000 30,000" }).waitFor();
  await page.getByText("Each day's figures").press("Enter");
  await page.getByRole("row", { name: /^\w{3} \d+ (\$0\.\d*[1-9]\d*) \1$/ }).waitFor();
  await expectAccessible(page);
  await page.getByRole("row", { name: "over the monthly budget" }).getByRole("link").press("Enter");
  await sees(page, "because the tenant's monthly budget is spent");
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

/** Fails unless Tab reaches every control in the page's order, and each shows that it has the focus. */
async function expectTabbable(page) {
  const controls = await page.evaluate(() => {
    const main = document.querySelector("main");
    const all = [...main.querySelectorAll("a, button, input, select, textarea, summary")];
    window.unreached = new Set(all.filter((control) => control.checkVisibility() && !control.disabled));
    const ringed = (box) => box && getComputedStyle(box).outlineStyle !== "none";
    main.onkeyup = ({ target }) => [target, target.parentElement].some(ringed) && window.unreached.delete(target);
    main.focus();
    return window.unreached.size;
  });
  const unreached = () => page.evaluate(() => [...window.unreached].map((control) => control.outerHTML));
  // A date field has four stops.
  for (let round = 0, left = controls; left > 0 && round < 10; round++, left = (await unreached()).length)
    for (let stop = 0; stop < left; stop++) await page.keyboard.press("Tab");
  expect(await unreached(), page.url()).toEqual([]);
}

test("every page is accessible, wide and on a phone, in a light and a dark theme, fits the phone, and is reached by Tab", async () => {
  const own = ["chat", `chat/${session.id}`, "sessions", `sessions/${session.id}`, "grants", "accounts", "allowances"];
  const admins = [...own, "outcomes", "audit", "usage", "agents", "keys"];
  const operators = ["tenants", "tenants/acme", "tools", "audit", "audit/acme", "usage"];
  const shade = (page) => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)[0]));
  for (const [key, paths] of [
    [desk.ada.key, admins],
    [desk.operatorKey, operators],
  ]) {
    const page = await open(key);
    await page.locator(".page-head").waitFor();
    for (const [index, path] of paths.entries()) {
      const themes = index % 2 ? ["light", "dark"] : ["dark", "light"];
      await page.setViewportSize({ width: 1280, height: 800 });
      await page.emulateMedia({ colorScheme: themes[0] });
      await page.evaluate(
        (hash) =>
          new Promise((done) => {
            addEventListener("hashchange", () => requestAnimationFrame(done), { once: true });
            location.hash = hash;
          }),
        `#/${path}`,
      );
      await page.locator(".page-head").waitFor();
      await page.getByText("Loading…").last().waitFor({ state: "detached" });
      await expectAccessible(page);
      await expectTabbable(page);

      await page.setViewportSize(PHONE.viewport);
      await page.emulateMedia({ colorScheme: themes[1] });
      await expectAccessible(page);
      const overflowing = await page.evaluate(() =>
        [...document.querySelectorAll("html, main, .scroller, .card")]
          .filter((box) => box.scrollWidth > box.clientWidth + 1)
          .map((box) => box.className || box.tagName),
      );
      expect([path, overflowing]).toEqual([path, []]);
    }
    expect(await shade(page)).toBeLessThan(50);
    await page.reload();
    await press(page, "Light");
    await expect.poll(() => shade(page), { timeout: 30_000 }).toBeGreaterThan(200);
  }
});
