import { beforeAll, expect, test } from "vitest";
import { press, sees, startBrowser, write } from "../support/browser.ts";
import { root } from "../support/docs.ts";
import { builtEnvironment, freshDataFolder, programGroup } from "../support/index.ts";

let example, browser, shopUrl, managerUrl;
beforeAll(async () => {
  example = programGroup().start(["sh", "scripts/example-widget.sh", "--port", "0", "--data", freshDataFolder()], {
    cwd: root,
    env: { ...builtEnvironment(), SKIP_BUILD: "1", TENANTRY_SPARES: "0" },
  });
  browser = await startBrowser();
  [, shopUrl, managerUrl] = await example.waitFor(/customer +(\S+)\n.*manager +(\S+)\n/);
});

const idle = (page) => page.getByRole("button", { name: "Stop" }).waitFor({ state: "hidden" });
const transcript = (page) => page.getByRole("log").innerText();

async function signIn() {
  const page = await browser.open(shopUrl);
  await sees(page, "replies are scripted");
  await press(page, "Sign in as Alice");
  return page;
}

test("a customer sees an order, confirms a small refund, and hears unasked of a large one and from a person", async () => {
  const page = await signIn();
  await write(page, "Where is A-1001?");
  await sees(page, "Your order has been shipped.");
  expect(await page.getByRole("article", { name: "Order A-1001" }).innerText()).toMatch(/Trail backpack\s+\$89\.00/);

  await write(page, "Refund $5 of A-1001");
  await press(page, "Cancel");
  await sees(page, "Nothing was refunded.");
  await write(page, "Refund $20 of A-1001");
  await sees(page, "Refund $20.00 on order A-1001?");
  await idle(page);
  await page.reload();
  await press(page, "Confirm");
  await sees(page, "$20.00 refunded");

  await write(page, "Refund $200 of A-1002");
  await press(page, "Withdraw");
  await sees(page, "that refund was not made");
  await write(page, "Refund $300 of A-1002");
  await sees(page, "Waiting for a manager");
  await write(page, "Refund $300 of A-1002");
  await sees(page, "I have already asked a manager");
  await write(page, "Where is A-1002?");
  await sees(page, "Your order has been delivered.");

  // In the same browser, so the console's requests carry the customer's cookie too.
  const manager = await page.context().newPage();
  await manager.goto(managerUrl);
  await manager.getByRole("navigation", { name: "Pages" }).getByRole("link", { name: "Approvals" }).click();
  await press(manager, "Allow");
  await sees(page, "Good news: a manager has agreed. Refunded $300.00 on order A-1002.");
  await sees(page, "$300.00 refunded");
  expect(await transcript(page)).not.toContain("Waiting for a manager");

  await write(page, "I want a person");
  await sees(page, "I have asked for a person");
  await manager.getByRole("link", { name: "Handoffs" }).click();
  await manager.getByRole("navigation", { name: "Waiting" }).getByRole("link").click();
  await press(manager, "Take");
  await write(manager, "How can I help?");
  await sees(page, "How can I help?");

  const before = await transcript(page);
  await page.reload();
  await sees(page, "How can I help?");
  expect(await transcript(page)).toBe(before);
});

test("an answer goes on after a reload, and Stop ends it on the server", async () => {
  const page = await signIn();
  await press(page, "What is your returns policy?");
  await sees(page, "You can return");
  await page.reload();
  await sees(page, "You can return anything within");
  await press(page, "Stop");
  await sees(page, "Stopped");

  // Had the answer gone on, this one would have waited for its end.
  await page.route("**/ai-sdk/support", (route) => route.abort(), { times: 1 });
  await write(page, "Hello");
  await press(page, "Try again");
  await sees(page, "I am a script");
  await page.reload();
  await sees(page, "I am a script");
  expect((await transcript(page)).match(/You can return|That is the whole policy/g)).toEqual(["You can return"]);
});

test("it refuses a visitor who has not signed in, and stops on Ctrl-C", async () => {
  expect((await fetch(`${shopUrl}/agents/v1/ai-sdk/support/any`)).status).toBe(401);
  expect(await example.kill("SIGINT")).toBe(0);
});
