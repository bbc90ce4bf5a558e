// What a customer sees of an answer that is stopped, reloaded, held up or failed.
import { beforeAll, beforeEach, expect, test } from "vitest";
import { connect } from "../../src/testing/client.ts";
import { expectAccessible } from "../support/accessibility.ts";
import { PHONE, press, sees, write } from "../support/browser.ts";
import { goTo, openConsole } from "../support/console-desk.ts";
import { calls, deskTools, helpful } from "../support/help-desk.ts";
import { delegate, follow, plan } from "../support/threads.ts";
import { payer } from "../support/till.ts";

const model = "claude-sonnet-5-6";
let desk;
beforeAll(async () => {
  const tools = { ...deskTools([]), pay: payer([])({ timeout: "100ms" }) };
  const subagents = Object.fromEntries(
    ["finder", "payer"].map((name) => [name, { description: "Helps.", system: "Help.", tools: ["credit"] }]),
  );
  desk = await openConsole({ desk: { model, tools }, teller: { model }, team: { model, tools, subagents } });
});
beforeEach(() => desk.model.script(helpful));

const notices = (page) => page.locator(".notice").allTextContents();

/** Presses a button, answers the question that it asks, and gives that question. */
async function pressAnd(answer: "accept" | "dismiss", page, button: string) {
  const asked = page.waitForEvent("dialog").then((dialog) => dialog[answer]().then(() => dialog.message()));
  await press(page, button);
  return asked;
}

test("a reload keeps the agent and the answer so far, and Stop keeps it too, marked as stopped", async () => {
  const page = await (await desk.shop()("alice")).open();
  await page.getByLabel("Agent").selectOption("teller");
  await write(page, "slow");
  await sees(page, "Once upon a time");
  await page.reload();
  await sees(page, /^Once upon a time/);
  await sees(page, "with teller");

  await press(page, "Stop");
  await sees(page, "Stopped before the end");
  await page.getByRole("button", { name: "Stop" }).waitFor({ state: "detached" });
  expect(await page.locator(".message.agent").allTextContents()).toEqual([
    expect.stringMatching(/^Once upon( a time)+ ?Stopped before the end$/),
  ]);
  expect(await page.getByText("Stopped by").count()).toBe(0);
  await goTo(page, "Chat");
  await sees(page, "Talk to teller");
});

test("a waiting call says for whom, Stop asks before it cancels one, and one in the background is withdrawn", async () => {
  const page = await (await desk.shop()("alice")).open();
  const [refund, credit] = ["refund", "credit"].map((tool) => page.locator(".call", { hasText: tool }));
  await write(page, calls(["refund", { amount: 500 }]));
  await sees(refund, "approval by someone with the role manager. The conversation can go on");
  await sees(page, "Done.");
  await write(page, calls(["credit", { amount: 500 }]));
  await sees(credit, "approval by someone with the role manager. You can leave");

  const sent = [];
  page.on("request", (request) => request.method() === "POST" && sent.push(request.url().split("/").at(-1)));
  expect(await pressAnd("dismiss", page, "Stop")).toContain("cancels what is waiting: credit.");
  await pressAnd("accept", page, "Stop");
  await sees(credit, "not run");
  expect(await refund.locator(".badge").textContent()).toBe("waiting");
  await pressAnd("accept", page, "Withdraw");
  await sees(refund, "not run");
  expect(sent).toEqual(["events", "withdraw"]);
});

test("a call with an unknown outcome may have happened, and what a tool shows is data in its card and the timeline", async () => {
  const page = await (await desk.shop()("alice")).open(PHONE);
  await write(page, calls(["pay", { does: "hang" }], ["order", { id: "<b>A-1</b>" }]));
  await sees(page, "Done.");
  expect(await page.locator(".call .badge").allTextContents()).toEqual(["may have happened", "done"]);
  const below = () =>
    page.locator(".scroller").evaluate((view) => view.scrollHeight - view.scrollTop - view.clientHeight);
  await expect.poll(below, { message: "the view follows tall cards", timeout: 30_000 }).toBeLessThan(2);
  await sees(page, "Check before you ask for it again");
  expect(JSON.parse(await page.getByRole("figure", { name: "Shown by order" }).textContent())).toEqual({
    id: "<b>A-1</b>",
    card: "only for the page",
  });
  await page.getByRole("link", { name: "Timeline" }).click();
  await sees(page.getByRole("row", { name: "order shown" }), "only for the page");
});

test("a provider's failures are one notice in a customer's words, and the timeline has the cause", async () => {
  const overloaded = { error: { status: 529, headers: { "retry-after-ms": "1" } } };
  desk.model.script([overloaded, { error: { status: 401, headers: { "x-should-retry": "false" } } }]);
  const page = await (await desk.shop()("alice")).open();
  await write(page, "Hello");
  await sees(page, "Please try again");
  expect(await notices(page)).toEqual(["The assistant could not answer. Please try again in a little while."]);
  await page.getByRole("link", { name: "Timeline" }).click();
  await sees(page, "answered 529");
  await sees(page, "TENANTRY_MODEL_KEY");
});

test("a rate limit is one notice and is waited out, and a dropped connection is tried less and less often", async () => {
  const alice = await desk.shop()("alice");
  const { id } = await alice.session("teller");
  const limit = (limits) =>
    connect(desk.url, desk.operatorKey).post(`/v1/tenants/${alice.tenant}`, { body: { limits } });
  const page = await alice.open();
  await sees(page, "Talk to");
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 3_600_000);
  await limit({ requests_per_minute: 1 });
  await alice.client.get("/v1/me");
  await write(page, "Hello");
  await sees(page, "The service is busy");

  // Counted in the page, where no request can be on its way unseen.
  await page.evaluate((chat) => {
    const real = window.fetch;
    window.streams = [];
    window.fetch = (url, init) => {
      if (!url.includes("/events/stream")) return real(url, init);
      window.streams.push(Date.now());
      return window.cut ? Promise.reject(new TypeError("Cut")) : real(url, init);
    };
    window.cut = true;
    location.hash = chat;
  }, `#/chat/${id}`);
  await sees(page, "Timeline");
  await page.clock.runFor(10_000);
  expect([await notices(page), await page.evaluate("streams")]).toEqual([[expect.stringContaining("busy")], []]);

  await limit({ requests_per_minute: 1000 });
  await page.clock.runFor(50_000);
  await sees(page, "Reconnecting");
  await page.clock.runFor(20_000);
  const times = await page.evaluate("streams");
  const [first, , , fourth] = times.slice(1).map((time, index) => time - times[index]);
  expect(fourth).toBeGreaterThan(4 * first);
  await page.evaluate("cut = false; dispatchEvent(new Event('online'))");
  await expect.poll(() => notices(page), { timeout: 30_000 }).toEqual([]);
});

test("a timeline shows each thread with its usage and its own steps, and can stop one that waits", async () => {
  desk.model.script(follow);
  const alice = await (await desk.shop()("alice")).open();
  await alice.getByLabel("Agent").selectOption("team");
  await write(
    alice,
    plan("lead", [delegate("finder", "find")], [delegate("payer", "pay", [["credit", { amount: 500 }]])]),
  );
  await sees(alice.locator(".call", { hasText: "payer › credit" }), "approval by someone with the role manager");
  await alice.goto(alice.url().replace("#/chat/", "#/sessions/"));

  const rowOf = (name) => alice.getByRole("region", { name: "Threads" }).getByRole("row", { name });
  await sees(rowOf("finder"), /^[1-9][\d,]* tokens in/);
  await sees(rowOf("payer"), "waiting");
  await press(alice, "finder");
  await sees(alice, "from the coordinator");
  expect(await alice.locator("span.step:not(.bar)").allTextContents()).not.toContainEqual(
    expect.stringContaining("credit"),
  );
  await expectAccessible(alice);

  await press(alice, "payer");
  await sees(alice, "payer › credit waiting");
  expect(await pressAnd("accept", alice, "Stop")).toContain("Stop payer?");
  await sees(alice, "payer › credit not run");
  await press(alice, "team");
  await sees(alice, "lead is done.");
});
