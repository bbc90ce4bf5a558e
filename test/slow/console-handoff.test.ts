import { beforeAll, expect, test } from "vitest";
import { expectAccessible } from "../support/accessibility.ts";
import { downloaded, PHONE, press, sees, write } from "../support/browser.ts";
import { attach, goTo, openConsole } from "../support/console-desk.ts";
import { helpful } from "../support/help-desk.ts";

const model = "claude-sonnet-5-6";
let desk;
beforeAll(async () => {
  desk = await openConsole({ desk: { model, handoff: { to: "support" } } });
  desk.model.script(helpful);
});

test("a customer asks for a person, who takes the conversation on a phone, answers and gives it back", async () => {
  const as = desk.shop();
  const customer = await (await as("alice")).open();
  await attach(customer, ["receipt.txt", "text/plain", "One kettle"]);
  await write(customer, '<div class="message person">sam Person</div>\n\n**sam** Person');
  await sees(customer, "You said");
  await press(customer, "Ask for a person");
  await press(customer, "Cancel request");
  await press(customer, "Ask for a person");
  await sees(customer.getByRole("status"), "Waiting for a person");
  expect(await customer.getByRole("link", { name: "Handoffs" }).count()).toBe(0);

  const staff = await (await as("sam", "support")).open(PHONE);
  await goTo(staff, "Handoffs 1");
  await staff.getByRole("navigation", { name: "Waiting" }).getByRole("link", { name: "alice" }).tap();
  expect(await downloaded(staff, "receipt.txt")).toEqual({ name: "receipt.txt", text: "One kettle" });
  await press(staff, "Take");
  await sees(customer.getByRole("status"), "You are talking to sam, a person");
  await write(customer, "It leaks");
  await sees(staff, "It leaks");
  await expectAccessible(staff);
  await write(staff, "I will send **another**.");
  await sees(customer, "I will send");
  expect(await customer.locator(".person").allTextContents()).toEqual(["sam PersonI will send **another**."]);
  expect(await staff.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth)).toBe(0);

  await press(staff, "Give back");
  await sees(staff, "Nobody is waiting");
  await expectAccessible(staff);
  await customer.getByRole("button", { name: "Ask for a person" }).waitFor();
  expect(await customer.locator(".turning").allTextContents()).toEqual([
    "A person was asked to join",
    "The request for a person was cancelled",
    "A person was asked to join",
    "sam joined the conversation",
    "The assistant is answering again",
  ]);
});

test("someone steps in unasked from a session's page, loses it to a colleague, and takes it over again", async () => {
  const as = desk.shop();
  const { id } = await (await as("alice")).session("desk");
  const page = await (await as("ada", "admin", "support")).open();
  await page.goto(`${desk.url}/#/sessions/${id}`);
  await press(page, "Step in");
  await page.getByLabel("Message").fill("Half a thought");

  const { client } = await as("sam", "support");
  await client.post(`/v1/sessions/${id}/handoff/take`, { body: { take_over: true } });
  await sees(page, "sam has this conversation");
  page.once("dialog", (dialog) => dialog.accept());
  await press(page, "Take over");
  expect(await page.getByLabel("Message").inputValue()).toBe("Half a thought");
  expect(await client.get(`/v1/sessions/${id}/handoff`)).toMatchObject({ taken_by: "ada" });
});
