import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scriptedModel } from "../../src/testing/index.ts";
import { press, sees, startBrowser, write } from "../support/browser.ts";
import { startDemo } from "../support/demo.ts";
import { cliCommand, connect, defer, say, tempDir, toTurn } from "../support/index.ts";

test("the demo says that it is scripted, its conversation works as pasted, and a second start keeps its sessions", async () => {
  const cwd = tempDir();
  const first = await startDemo(cliCommand, cwd);
  expect(first.output()).toContain("The model is SCRIPTED");
  const conversation = await first.pasteConversation();
  expect(conversation).toContain("agent: Order A-1001 (Trail backpack, $89.00) has been shipped.");
  expect(conversation).toContain("agent: Refunded $20.00 on order A-1001.");
  expect(await first.kill("SIGINT")).toBe(0);
  expect(readdirSync(join(cwd, ".tenantry"))).toEqual(["demo"]);

  const second = await startDemo(cliCommand, cwd);
  expect((await connect(second.url, second.keyOf("alice")).beta.sessions.list()).data).toHaveLength(1);
  const gita = connect(second.url, second.keyOf("gita"));
  const { id } = await gita.beta.sessions.create({ agent: "support", environment_id: "default" });
  expect(toTurn(await say(gita, id, "Refund A-1001")).text).toContain("There is no order A-1001");
  const tenants = await connect(second.url, second.keyOf("the operator")).get("/v1/tenants");
  expect(tenants.data.map(({ id }) => id).sort()).toEqual(["acme", "globex"]);
});

test("the printed guide leads through two plans, a chat that goes on, an allowance and a handoff", async () => {
  const [demo, browser] = await Promise.all([startDemo(cliCommand, tempDir()), startBrowser()]);
  const [alice, gita, max, sam] = await Promise.all(
    ["alice", "gita", "max", "sam"].map((name) => browser.open(demo.keyOf(`as ${name}`))),
  );
  const lines = [...demo.output().matchAll(/write "(.*?)"/g)].map(([, line]) => line);
  const writeNext = (page) => write(page, lines.shift());

  await writeNext(gita);
  await sees(gita, "I cannot refund on this shop's plan.");
  await writeNext(alice);
  await sees(alice, "Refunded $20.00 on order A-1001.");

  await writeNext(alice);
  await sees(alice, "Ask me anything else meanwhile.");
  await writeNext(alice);
  await sees(alice, "has been shipped. You have been refunded $20.00.");
  await press(max, "Allow");
  await sees(alice, "A manager agreed. Refunded $450.00 on order A-1002.");

  await writeNext(alice);
  await sees(max, /470.*500/);
  await press(max, "Allow");
  await sees(alice, "A manager agreed. Refunded $90.00 on order A-1002.");

  await writeNext(alice);
  await sees(alice, "Until one comes, I can go on helping.");
  await sam.getByRole("link", { name: /Handoffs/ }).click();
  await sam.getByRole("main").getByRole("link").first().click();
  await press(sam, "Take");
  await write(sam, "Sam here. How can I help?");
  await sees(alice, "Sam here. How can I help?");
  await write(alice, "All is well, thanks.");
  await sees(sam, "All is well, thanks.");
  await press(sam, "Give back");
  await sees(alice, "This is the agent again.");
  expect(lines).toEqual([]);
}, 180_000);

test("given a model key, the demo calls the provider with it and drops its own script", async () => {
  const provider = await scriptedModel(() => "From the provider.");
  defer(provider.close);
  const demo = await startDemo(cliCommand, tempDir(), {
    TENANTRY_MODEL_KEY: "provider-key",
    TENANTRY_MODEL_URL: provider.url,
  });
  expect(await demo.pasteConversation()).toContain("agent: From the provider.");
  expect(JSON.stringify(provider.requests[0].headers)).toContain("provider-key");
  expect(demo.output()).not.toMatch(/SCRIPTED|provider-key/);
});
