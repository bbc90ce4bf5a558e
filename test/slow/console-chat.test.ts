import { once } from "node:events";
import { connect, createServer } from "node:net";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { downloaded, PHONE, press, sees, startBrowser, write } from "../support/browser.ts";
import { startDemo } from "../support/demo.ts";
import { callText, openDesk, QUESTION } from "../support/desk.ts";
import { cliCommand, decide, defer, obey, tempDir, until } from "../support/index.ts";

let desk, browser;
beforeAll(async () => {
  desk = await openDesk();
  browser = await startBrowser();
});
beforeEach(() => {
  desk.model.script(obey);
  desk.ran.length = 0;
});

const refund = (order: string) => callText("refund", { order, amount: 500 });
const asAlice = (url = desk.url) => browser.open(`${url}/#key=${desk.alice.key}`);

test("from the demo's links, a customer asks for a refund, a manager edits and approves it on a phone, and the customer sees it without reloading", async () => {
  const demo = await startDemo(cliCommand, tempDir());
  const customer = await browser.open(demo.keyOf("as alice"));
  const manager = await browser.open(demo.keyOf("as max"), PHONE);
  await sees(manager, "Nothing is waiting for you");
  await customer.evaluate("window.neverReloaded = true");
  expect(customer.url()).not.toContain("key=");

  await write(customer, "Refund $500 of A-1002");
  await sees(customer, "waiting for approval by someone with the role manager");
  expect(await customer.getByRole("button", { name: "Allow" }).count()).toBe(0);

  const card = manager.getByRole("article", { name: "refund for alice" });
  await sees(card, "Refund $500 of A-1002");
  await card.getByLabel("amount").fill("-5");
  await press(card, "Allow as edited");
  await sees(card, "The edited input is invalid");
  await card.getByLabel("amount").fill("1234567890123456789");
  await sees(card, "The number 1234567890123456789 is too large");
  await sees(card, "lookup");
  await card.getByLabel("amount").fill("300");
  await manager.reload();
  await press(card, "Allow as edited");
  await sees(card, "Edited and allowed by max");

  await sees(customer, "Refunded $300.00 on order A-1002.");
  expect(await customer.evaluate("window.neverReloaded")).toBe(true);
  expect(JSON.parse(await demo.pasteCurl()).data, "the sessions that its curl command lists").toHaveLength(1);
});

test("Markdown is rendered, and no text runs as HTML or loads an image", async () => {
  const hostile = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>\n\n![leak](${desk.url}/leak.png) [click](javascript:window.ran=1)`;
  desk.model.script([
    { calls: [{ tool: "pay", input: { order: hostile, amount: 1 } }] },
    `**Bold** &copy;\n\n| a |\n|---|\n| b |\n\n${hostile}`,
  ]);
  const page = await asAlice();
  const requested = [];
  page.on("request", (request) => requested.push(request.url()));
  await write(page, hostile);
  await sees(page, "Image: leak");

  const log = page.getByRole("log");
  expect(await log.locator(".markdown strong").textContent()).toBe("Bold");
  expect(await log.getByRole("cell").textContent()).toBe("b");
  expect(await log.textContent()).toContain("Bold ©");
  expect(await log.locator("img, script, a").count()).toBe(0);
  expect(await page.evaluate("window.ran")).toBeUndefined();
  expect(requested.filter((url) => !url.startsWith(desk.url) || /leak|\/x$/.test(url))).toEqual([]);
  expect((await fetch(desk.url)).headers.get("content-security-policy")).toMatch(
    /^default-src 'none'; script-src 'self';/,
  );
});

test("a reload keeps the conversation and the draft, and a dropped connection loses and repeats nothing", async () => {
  const sockets = new Set();
  let cut = false;
  const relay = createServer((socket) => {
    if (cut) return socket.destroy();
    const upstream = connect(new URL(desk.url).port, "127.0.0.1");
    for (const end of [socket, upstream]) sockets.add(end.on("error", () => {}));
    socket.pipe(upstream).pipe(socket);
  });
  const drop = () => {
    cut = true;
    for (const socket of sockets) socket.destroy();
  };
  await once(relay.listen(0, "127.0.0.1"), "listening");
  defer(() => relay.close() && drop());
  desk.model.script(({ prompt }) => `Echo ${prompt}`);
  const page = await asAlice(`http://127.0.0.1:${relay.address().port}`);
  await write(page, "one");
  await sees(page, "Echo one");
  await page.getByLabel("Message").fill("three");
  await page.reload();
  await sees(page, "Echo one");

  drop();
  await sees(page, "Reconnecting");
  await press(page, "Send");
  await sees(page, "cannot be reached");
  const id = page.url().split("/").at(-1);
  await desk.alice.client.beta.sessions.events.send(id, {
    events: [{ type: "user.message", content: [{ type: "text", text: "two" }] }],
  });
  cut = false;
  await sees(page, "Echo two");
  await press(page, "Send");
  await sees(page.locator(".message:not([aria-hidden])"), "Echo three");
  expect(await page.locator(".message").allTextContents()).toEqual([
    "one",
    "Echo one",
    "two",
    "Echo two",
    "three",
    "Echo three",
  ]);
});

test("a note is a line of plain text, and an answer that broke off gives way to the whole one", async () => {
  const note = "Checking **the** <b>order</b>.";
  const page = await asAlice();
  let asked = 0;
  desk.model.script(async () => {
    // The page says so once its stream is open, and only while it shows no preview.
    await sees(page, "Working…");
    if (asked++ === 0) return { text: ["Half of it", ...Array(5).fill(" more")], cut: true, chunkDelayMs: 100 };
    return { thinking: note, text: "The whole answer." };
  });
  await write(page, "Where is my order?");
  await sees(page.locator(".message:not([aria-hidden])"), "The whole answer.");
  expect(await page.locator(".message, .progress").allTextContents()).toEqual([
    "Where is my order?",
    note,
    "The whole answer.",
  ]);
  await page.goto(page.url().replace("#/chat/", "#/sessions/"));
  await sees(page.getByRole("table"), note);
});

test("the agent's question is answered in the chat, by keyboard", async () => {
  const page = await asAlice();
  await page.getByLabel("Message").waitFor();
  await page.keyboard.insertText(callText("ask_user", QUESTION));
  await page.keyboard.press("Enter");
  await page.getByLabel("Or in your own words").fill("Green");
  await page.getByRole("radio", { name: "Red" }).focus();
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await sees(page, "Done.");
  expect(desk.model.requests.at(-1).results[0].text).toContain('"Which colour?"="Blue"');
  expect(await page.evaluate("document.activeElement.ariaLabel")).toBe("Message");
});

test("an attachment reaches the model, an edit is approved from its diff, and the output file downloads", async () => {
  const file_path = "/mnt/session/outputs/отчёт.txt";
  desk.model.script([
    { calls: [{ tool: "write", input: { file_path, content: "same\nold\n" } }] },
    { calls: [{ tool: "edit", input: { file_path, old_string: "same\nold", new_string: "same\nnew" } }] },
    "Done.",
  ]);
  const page = await asAlice();
  await page.locator("input[type=file]").setInputFiles([
    { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("Twelve kettles") },
    { name: "latin.csv", mimeType: "text/csv", buffer: Buffer.from("café", "latin1") },
    { name: "wide.txt", mimeType: "text/plain", buffer: Buffer.from("Hello", "utf16le") },
    { name: "data.bin", mimeType: "application/octet-stream", buffer: Buffer.from([0, 1]) },
  ]);
  await sees(page, "data.bin");
  await write(page, "Report on these");

  const diff = page.locator(".call.waiting .diff");
  expect([await diff.locator("del").textContent(), await diff.locator("ins").textContent()]).toEqual([
    "− old",
    "+ new",
  ]);
  expect(JSON.stringify(desk.model.requests.at(-1).messages)).toMatch(
    /Twelve kettles.*\/mnt\/session\/uploads\/\w+\/latin\.csv.*uploads\/\w+\/wide\.txt.*data\.bin/,
  );
  await press(page, "Allow");
  await sees(page, "Done.");
  expect(await downloaded(page, /отчёт/)).toEqual({ name: "отчёт.txt", text: "same\nnew\n" });
});

test("always allow spares the next question until it is revoked, and a denial's reason reaches the model", async () => {
  const tip = callText("tip", { order: "A-1", amount: 9 });
  const page = await asAlice();
  await write(page, tip);
  await press(page, "Always allow…");
  await press(page, "Always allow");
  await sees(page, "Done.");
  await write(page, tip);
  await page.locator(".call.done").nth(1).waitFor();

  await page.getByRole("link", { name: "Grants" }).click();
  page.once("dialog", (dialog) => dialog.accept());
  await press(page, "Revoke");
  await sees(page, "No grants");
  await page.goBack();
  await write(page, tip);
  await press(page, "Deny…");
  await page.getByLabel("Reason").fill("Not today");
  await press(page, "Deny");
  await page.getByText("Done.").nth(2).waitFor();
  expect(desk.model.requests.at(-1).results[0].text).toContain("Not today");
  expect(desk.ran).toHaveLength(2);
});

test("neither a double click nor another manager's decision puts a different refund under the button", async () => {
  for (const order of ["A-1", "A-2", "A-3"]) await (await desk.alice.session("support")).send(refund(order));
  const page = await browser.open(`${desk.url}/#key=${desk.max.key}`, { viewport: { width: 1280, height: 2000 } });
  const cards = page.getByRole("article");
  await cards.first().getByLabel("amount").fill("5");
  const [first, , third] = (await desk.max.client.get("/v1/approvals?status=pending&order=asc")).data;
  const mia = await desk.as({ tenant: "acme", user: "mia", roles: ["manager"] });
  await decide(mia.client, first.id, { result: "deny" });
  await sees(cards.first(), "Denied by mia");

  // The moment the second card is decided, whatever can be pressed in the third is pressed.
  await page.evaluate(() => {
    const [, second, next] = document.querySelectorAll("article");
    new MutationObserver(() => second.querySelector(".notice") && next.querySelector(".primary").click()).observe(
      second,
      { childList: true },
    );
  });
  await press(cards.nth(1), "Allow");
  await sees(cards.nth(1), "Allowed by max");
  await decide(mia.client, third.id, { result: "deny" });
  await until(() => desk.ran.length > 0);
  expect(desk.ran).toEqual([{ order: "A-2", amount: 500 }]);
});

test("a message behind a waiting call is marked as queued, and a stopped call as not run", async () => {
  const page = await asAlice();
  await write(page, refund("A-1"));
  await sees(page, "waiting for approval");
  await write(page, "Never mind");
  await sees(page, "Queued until");
  page.once("dialog", (dialog) => dialog.accept());
  await press(page, "Stop");
  await sees(page, "Done.");
  expect(await page.locator(".call .badge").allTextContents()).toEqual(["not run"]);
  expect(await page.getByText("Queued until").count()).toBe(0);
});

test("a photo that is too large for the model is shrunk and shown to it", async () => {
  const page = await asAlice();
  const size = await page.locator("input[type=file]").evaluate(async (input) => {
    const noise = new ImageData(1500, 1500);
    for (let at = 0; at < noise.data.length; at += 60_000) crypto.getRandomValues(noise.data.subarray(at, at + 60_000));
    const canvas = new OffscreenCanvas(1500, 1500);
    canvas.getContext("2d").putImageData(noise, 0, 0);
    const chosen = new DataTransfer();
    chosen.items.add(new File([await canvas.convertToBlob()], "photo.png", { type: "image/png" }));
    input.files = chosen.files;
    const { size } = input.files[0];
    input.dispatchEvent(new Event("change", { bubbles: true }));
    return size;
  });
  expect(size).toBeGreaterThan(5_000_000);
  await sees(page, "photo.jpg");
  await write(page, "It came broken");
  await sees(page, "Done.");
  expect(JSON.stringify(desk.model.requests.at(-1).messages)).toContain('"type":"image"');
});
