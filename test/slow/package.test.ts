import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { scriptedModel } from "../../src/testing/index.ts";
import { blocksOf, root } from "../support/docs.ts";
import { builtEnvironment, defer, listening, programGroup, tempDir, until } from "../support/index.ts";
import { copySource, expectDemoAndEntries, npmRunner } from "../support/install.ts";

let run;
let project: string;

beforeAll(async () => {
  [run, project] = [await npmRunner(), tempDir()];
  const source = await copySource(run);
  symlinkSync(join(root, "node_modules"), join(source, "node_modules"));
  await run(source, "npm", "pack", "--pack-destination", project);
  await run(project, "sh", "-ec", blocksOf("README.md", "sh")[1]);
}, 600_000);

test("by the README alone, the packed package makes a project whose new tool is tested, served and approved", {
  timeout: 300_000,
}, async () => {
  const [[, , talk], [config], [added]] = ["sh", "ts", "js"].map((language) => blocksOf("README.md", language));
  const edit = (file, change) => writeFileSync(join(project, file), change(readFileSync(join(project, file), "utf8")));
  const [refund] = /^const refund.*?^\}\);/ms.exec(config);
  edit("tenantry.config.ts", (text) =>
    text.replace("export default", (found) => `${refund}\n${found}`).replace("{ lookup }", "{ lookup, refund }"),
  );
  edit("agent.test.mjs", (text) => text + added);
  expect(await run(project, "npm", "test")).toMatch(/pass 4\n.*fail 0/);

  const model = await scriptedModel([{ calls: [{ tool: "refund", input: { order: "A-1", amount: 500 } }] }, "Done."]);
  defer(model.close);
  const server = programGroup().start([join(project, "node_modules/.bin/tenantry"), "serve", "--port", "0"], {
    cwd: project,
    env: { ...builtEnvironment(), TENANTRY_MODEL_KEY: "scripted", TENANTRY_MODEL_URL: model.url },
  });
  const [, url] = await server.waitFor(listening);
  // A reader copies the approval's id from what "run" prints.
  const script = talk.replace(/ +# stops.*/, " 2>printed").replace(" ID ", ' "$(grep -o "sevt_.*" printed)" ');
  expect(await run(project, "sh", "-c", `export TENANTRY_URL=${url}\n${script}`)).toContain("Allowed sevt_");
  expect((await until(() => model.requests[1])).results[0].text).toContain("Refunded $300 on A-1 at acme.");
  expect(await (await fetch(url)).text()).toContain("<title>Tenantry</title>");
});

test("installed from the packed package, the demo completes a turn and every entry loads", () =>
  expectDemoAndEntries(run, project));
