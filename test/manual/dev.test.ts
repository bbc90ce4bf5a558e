import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addUser } from "../../src/testing/client.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";
import { defer } from "../support/cleanup.ts";
import { runProgram } from "../support/command.ts";
import { devProject } from "../support/dev.ts";
import { root } from "../support/docs.ts";
import { opening } from "../support/manual.ts";
import { cliCommand, modelKey, spawnServer } from "../support/server.ts";
import { obey, openRunner } from "../support/session.ts";
import { tempDir } from "../support/temp-dir.ts";

/** What a page shows, with "…" for anything. */
const like = (shown: string) => new RegExp(shown.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&").replaceAll("…", ".*"), "s");

test("dev.md: with no model key the starter's tool is called and printed, and an edit of it is live", async () => {
  const { sh, text } = opening("docs/dev.md");
  expect(sh[0]).toBe("npx tenantry dev\n");
  const { project, replace, start } = devProject();
  cpSync(join(root, "examples/starter"), project, { recursive: true });
  const dev = start();
  const command = sh[1].replace("tnk_…", await dev.keyOf("alice")).replace("npx tenantry", cliCommand.join(" "));
  const ask = async () => (await runProgram(["sh", "-c", command], { env: { TENANTRY_URL: await dev.url() } })).out;
  expect(dev.output()).toContain("Model: none, because TENANTRY_MODEL_KEY is not set.");

  expect(await ask()).toContain('"status":"delivered"');
  await dev.waitFor(like(text[0].replaceAll("10:42:07", "…")));
  await dev.after(() => replace("tenantry.config.ts", '"delivered"', '"lost"'));
  expect(await ask()).toContain('"status":"lost"');

  // The folder has the operator's key of another server.
  const cwd = tempDir();
  mkdirSync(join(cwd, ".tenantry"));
  writeFileSync(join(cwd, ".tenantry/operator-key"), "another");
  const refused = await runProgram([...cliCommand, "tenants"], { cwd, env: { TENANTRY_URL: await dev.url() } });
  expect(refused).toMatchObject({ code: 4, err: expect.stringContaining("the key in .tenantry/operator-key") });
});

test("telemetry.md: serve names its model and database, logs a tool's exception at its place, and counts the call", async () => {
  const { ts, json, sh } = opening("docs/telemetry.md");
  const config = join(tempDir(), "tenantry.config.ts");
  writeFileSync(config, ts[0]);
  const model = await scriptedModel(obey);
  defer(model.close);
  const server = await spawnServer({ config, modelUrl: model.url });
  expect(server.output()).toContain(`Model: ${model.url}\nDatabase: embedded, in ${server.data}/database\n`);

  const session = await openRunner((await addUser(server, { tenant: "acme" })).client, "support");
  await session.run(["lookup", { order: "A-1" }]);
  expect(model.requests.at(-1).results[0].text).toMatch(/^The tool lookup failed: The order database is down\.\s*$/);
  const shown = JSON.parse(json[0], (_, value) =>
    typeof value === "string" ? expect.stringMatching(like(value)) : value,
  );
  const logged = JSON.parse((await server.waitFor(/^.*"a tool threw".*\n/m))[0]);
  expect(logged).toMatchObject(shown);
  expect(logged).toMatchObject({ session: session.id, err: { stack: expect.stringContaining(`${config}:8:11)`) } });
  expect(server.output()).not.toContain(modelKey);

  const scrape = sh[0].replace("http://127.0.0.1:7400", server.url);
  const { out } = await runProgram(["sh", "-c", scrape], { env: { TENANTRY_OPERATOR_KEY: server.operatorKey } });
  expect(out).toBe('tenantry_gate_verdicts_total{verdict="allow"} 1\n');
});
