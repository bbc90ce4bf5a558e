import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scriptedModel } from "../../src/testing/index.ts";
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
