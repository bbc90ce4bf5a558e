// What a customer writes and attaches, how they find it again, and that nobody else does.
import { beforeAll, describe, expect, test } from "vitest";
import { downloaded, PHONE, press, sees, write } from "../support/browser.ts";
import { attach, goTo, holdNext, openConsole } from "../support/console-desk.ts";

const model = "claude-sonnet-5-6";
let desk;
beforeAll(async () => {
  desk = await openConsole({ plain: { model }, clerk: { model, builtins: { read: "allow" } } });
  desk.model.script(() => "Done.");
});

const typed = (page) => page.getByLabel("Message").inputValue();
const kept = (page) => page.evaluate("JSON.stringify([sessionStorage, localStorage])");
const list = async ({ client }, path: string) => (await client.get(`/v1/${path}`)).data;
const start = ({ client }, title: string) =>
  client.beta.sessions.create({ agent: "plain", environment_id: "default", title });

async function signIn(page, { key }, name: string) {
  await page.getByLabel("Key or token").fill(key);
  await press(page, "Sign in");
  await sees(page.locator(".who"), name);
}

describe("signing out", () => {
  test("ends an upload and a first send, and leaves the next person no file, draft, title or place", async () => {
    const as = desk.shop();
    const [alice, ada] = [await as("alice"), await as("ada", "admin")];
    await start(alice, "Private matter");
    const page = await alice.open();
    await page.getByRole("link", { name: "Private matter" }).click();
    await page.getByRole("heading", { name: "Private matter" }).waitFor();
    const uploading = await holdNext(page, "**/v1/files");
    await attach(page, ["one.txt", "text/plain", "Private"], ["two.txt", "text/plain", "Private"]);
    await uploading.reached;
    await goTo(page, "Chat");
    const creating = await holdNext(page, "**/v1/sessions");
    await write(page, "Private words");
    await creating.reached;

    const ended = [];
    page.on("requestfailed", (request) => request.method() === "POST" && ended.push(request.url().split("/").at(-1)));
    await press(page, "Sign out");
    await expect.poll(() => ended.sort(), { timeout: 30_000 }).toEqual(["files", "sessions"]);
    expect(await kept(page)).toBe("[{},{}]");
    await signIn(page, ada, "ada");
    expect(await typed(page)).toBe("");
    expect([await list(ada, "files"), (await list(ada, "sessions")).length]).toEqual([[], 1]);

    const { entries } = await (await page.context().newCDPSession(page)).send("Page.getNavigationHistory");
    expect(entries.map(({ title }) => title)).toContain("Chat · Tenantry");
    expect(JSON.stringify(entries)).not.toContain("Private");
    // An admin may open that conversation, but is not led to it.
    await page.goBack();
    await page.waitForURL(/#\/$/);
    await sees(page, "Talk to plain");
  });

  test("by a refused key keeps a draft for the same person's next key, and from anyone else", async () => {
    const as = desk.shop();
    const [alice, again, bob, ada] = [await as("alice"), await as("alice"), await as("bob"), await as("ada", "admin")];
    const page = await alice.open();
    await page.getByLabel("Message").fill("Private words");
    const keys = `tenants/${ada.tenant}/keys`;
    await ada.client.delete(`/v1/${keys}/${(await list(ada, `${keys}?order=asc`))[0].id}`);
    await press(page, "Send");
    await signIn(page, again, "alice");
    expect(await typed(page)).toBe("Private words");

    await page.goto(`${desk.url}/#key=${bob.key}`);
    await sees(page.locator(".who"), "bob");
    expect(await typed(page)).toBe("");
    expect(await kept(page)).not.toMatch(/Private|alice/);
  });
});

test("any text file is read, and before sending a customer is told of each file that is not, and why", async () => {
  const page = await (await desk.shop()("alice")).open();
  const texts = [
    ["a.yml", "application/x-yaml"],
    ["a.sql", "application/sql"],
    ["a.csv", "application/vnd.ms-excel"],
    ["a.ts", "video/mp2t"],
    ["Makefile", ""],
  ];
  await attach(
    page,
    ...texts.map(([name, type]) => [name, type, `Inside ${name}`]),
    ["real.xls", "application/vnd.ms-excel", Buffer.from("d0cf11e00000", "hex")],
    ["big.log", "text/plain", `x${"é".repeat(100_000)}`],
    ["latin.txt", "text/plain", Buffer.from("café", "latin1")],
  );
  const notes = page.getByRole("list", { name: "Attachments" }).locator("small");
  await sees(notes.nth(2), "no file tools");
  expect(await notes.allTextContents()).toEqual(
    ["not UTF-8 text, an image or a PDF", "over 200 kB", "not saved as UTF-8"].map((why) =>
      expect.stringContaining(why),
    ),
  );
  await page.getByLabel("Agent").selectOption("clerk");
  await sees(notes.first(), "It can try to open it");
  await page.getByLabel("Agent").selectOption("plain");

  await write(page, "Read these");
  await sees(page, "Done.");
  await page.getByRole("heading", { name: "Read these" }).waitFor();
  const shown = JSON.stringify(desk.model.requests.at(-1).messages);
  expect(shown.match(/Inside [\w.]+/g)).toEqual(texts.map(([name]) => `Inside ${name}`));
  expect(shown).toContain("real.xls\\nYou have no tool");
  expect(await page.getByRole("log").textContent()).not.toContain("/mnt/");
  expect(await downloaded(page, "a.sql")).toEqual({ name: "a.sql", text: "Inside a.sql" });
});

test("an upload shows its progress and its failure, and what is typed during the first send stays", async () => {
  const page = await (await desk.shop()("alice")).open();
  const network = await page.context().newCDPSession(page);
  const throttle = (uploadThroughput: number, offline = false) =>
    network.send("Network.emulateNetworkConditions", { offline, latency: 0, downloadThroughput: -1, uploadThroughput });
  await page.getByLabel("Message").fill("First");
  await network.send("Network.enable");
  await throttle(100_000);
  await attach(page, ["large.bin", "application/octet-stream", Buffer.alloc(3_000_000)]);
  await page.waitForFunction(() => document.querySelector("progress")?.value > 0);
  expect(await page.getByRole("button", { name: "Send" }).isDisabled()).toBe(true);
  await press(page, "Remove large.bin");
  await throttle(-1);

  const uploading = await holdNext(page, "**/v1/files");
  await attach(page, ["note.txt", "text/plain", "Hello"]);
  await (await uploading.reached).abort();
  await sees(page, "Not uploaded. The server cannot be reached.");
  await press(page, "Try again");

  const sending = await holdNext(page, "**/events");
  await press(page, "Send");
  const route = await sending.reached;
  await page.getByLabel("Message").press("End");
  await page.keyboard.type("Sec");
  await route.continue();
  await sees(page.getByRole("log"), "note.txt");
  await page.keyboard.type("ond");
  expect(await typed(page)).toBe("Second");
  await goTo(page, "Chat");
  await sees(page, "Talk to plain");
  expect(await typed(page)).toBe("");
});

test("on a phone, an old conversation is found by activity or by its words, and Back returns to the same place", async () => {
  const alice = await desk.shop()("alice");
  const oldest = await start(alice, "Oldest");
  for (let count = 0; count < 19; count++) await start(alice, `Order ${count}`);
  await alice.client.beta.sessions.events.send(oldest.id, {
    events: [{ type: "user.message", content: [{ type: "text", text: "Чайник сломан" }] }],
  });
  const page = await alice.open(PHONE);
  const chats = page.getByRole("navigation", { name: "Your chats" }).getByRole("link");
  expect(await chats.first().textContent()).toContain("Oldest");

  await press(page, "Show more");
  await chats.nth(19).scrollIntoViewIfNeeded();
  const scrolled = () => page.locator("main").evaluate((main) => main.scrollTop);
  const place = await scrolled();
  expect(place).toBeGreaterThan(100);
  await chats.nth(19).tap();
  await page.getByRole("heading", { name: "Order 0" }).waitFor();
  await page.goBack();
  await chats.nth(19).waitFor();
  expect(await scrolled()).toBe(place);

  await page.getByRole("searchbox").fill("ЧАЙНИК");
  await expect.poll(() => chats.count(), { timeout: 30_000 }).toBe(1);
  await chats.tap();
  await sees(page, "Чайник сломан");
  await page.goBack();
  await chats.first().waitFor();
  expect([await page.getByRole("searchbox").inputValue(), await chats.count()]).toEqual(["ЧАЙНИК", 1]);
});
