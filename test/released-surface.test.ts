// scripts/record-release.ts recorded these lists from the build of commit 0773439. Names may be added, but none removed.
import { readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { root } from "./support/docs.ts";
import { gatewayAlone } from "./support/gateway.ts";
import { commandsIn, configKeysOf, exportsOf, helpOf, routesOf, variablesOf } from "./support/surface.ts";

const released = JSON.parse(readFileSync(new URL("fixtures/released-0773439/surface.json", import.meta.url), "utf8"));

let help: Record<string, string>;
beforeAll(async () => {
  help = await helpOf(root);
});

test.each([
  ["exports", () => exportsOf(root)],
  ["config", () => configKeysOf(root)],
  ["commands", () => commandsIn(help)],
  ["variables", () => variablesOf(root)],
  ["routes", async () => routesOf((await gatewayAlone("embedded")).url)],
])("nothing is gone from the released %s", async (part, read) => {
  const now = await read();
  expect(released[part].length).toBeGreaterThan(10);
  expect(released[part].filter((name) => !now.includes(name))).toEqual([]);
});

test("every command's help has an example", () => {
  const { tenantry, ...commands } = help;
  expect(tenantry).toContain("Exit codes");
  for (const [command, text] of Object.entries(commands)) expect(text).toMatch(new RegExp(`Examples?:\n.*${command}`));
});
