import { beforeAll, expect, test } from "vitest";
import { expectAccessible } from "../support/accessibility.ts";
import { PHONE, press, sees, startBrowser } from "../support/browser.ts";
import { openTill, payer, statusOf } from "../support/till.ts";

const paid = [];
let server, browser;
beforeAll(async () => {
  const allowances = [
    {
      name: "daily",
      sum: "amount",
      per: "user",
      within: "24h",
      max: 500,
      over: { by: "manager", people: 2, editable: ["amount"] },
    },
  ];
  server = await openTill({ refund: payer(paid)({ allowances, timeout: "200ms" }) });
  browser = await startBrowser();
});

async function open({ apiKey }, path: string, options = {}) {
  const page = await browser.open(`${server.url}/#key=${apiKey}`, options);
  page.on("dialog", (dialog) => dialog.accept());
  await page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name: path }).click();
  return page;
}

test("two managers see what is used, each other's approval and an edit, and an admin reassigns", async () => {
  const shop = await server.shop();
  await (await shop.open()).run(["refund", { amount: 450 }]);
  const { session } = await shop.park(["refund", { amount: 100 }]);
  const max = await open(await shop.as("max", "manager", "admin"), "Approvals");
  const mia = await open(await shop.as("mia", "manager", "cfo"), "Approvals", PHONE);
  await sees(max, "daily: 450 of 500 is used in the last 24h");
  await press(max, "Allow");
  await sees(mia, "Allowed by max. It needs 1 more.");
  await mia.getByLabel("amount").fill("90");
  await press(mia, "Allow as edited");
  await sees(max, "mia edited this call");
  await sees(max, "amount: 100 → 90");
  expect(await max.getByLabel("amount").inputValue()).toBe("90");

  await max.getByText("Give it to other roles").click();
  await max.getByLabel("Roles").fill("cfo, manager");
  await press(max, "Reassign");
  await sees(max, "the role cfo or manager");
  await press(max, "Allow");
  await sees(mia, "Edited and allowed by mia, and then allowed by max");
  await session.nth("agent.message");
  expect(paid.at(-1)).toMatchObject({ amount: 90, approvedBy: ["mia", "max"] });
});

test("an admin resolves an unknown outcome, sees the allowance given back, and suspends a user", async () => {
  const shop = await server.shop();
  await (await shop.open()).run(["refund", { amount: 20.5 }], ["refund", { amount: 300, does: "hang" }]);
  const page = await open(shop.admin, "Allowances");
  await sees(page, "320.5 of 500");
  await expectAccessible(page);
  await page.getByRole("link", { name: "Outcomes" }).click();
  await page.getByLabel("Note").fill("<b>Not</b> at the bank");
  await expectAccessible(page);
  await press(page, "It did not happen");
  await sees(page, "Recorded by ada: <b>Not</b> at the bank");
  await page.getByRole("link", { name: "Allowances" }).click();
  await sees(page, /^20.5 of 500/);

  await page.getByRole("link", { name: "Keys" }).click();
  await page.getByLabel("Whom to suspend").fill(" ann ");
  await press(page, "Suspend");
  await sees(page, "Reinstate");
  expect(await statusOf(shop.ann.get("/v1/me"))).toBe(403);
  await press(page, "Reinstate");
  await expect.poll(() => statusOf(shop.ann.get("/v1/me")), { timeout: 30_000 }).toBe(200);
});

test("the operator switches a tool off and on", async () => {
  const session = await (await server.shop()).open();
  const page = await open({ apiKey: server.operatorKey }, "Tools");
  await page.getByLabel("Tool", { exact: true }).fill("refund");
  await press(page, "Switch off");
  await sees(page, "Switch on");
  expect(await session.run(["refund", { amount: 1 }])).toMatchObject([{ isError: true }]);
  await press(page, "Switch on");
  await sees(page, "No tool is switched off");
  expect(await session.run(["refund", { amount: 1 }])).toMatchObject([{ isError: false }]);
});
