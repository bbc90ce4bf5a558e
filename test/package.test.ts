import { execFile } from "node:child_process";
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";
import { scriptedModel } from "../src/testing/index.ts";
import { startDemo } from "./support/demo.ts";
import { blocksOf, root } from "./support/docs.ts";
import { builtEnvironment, defer, listening, programGroup, tempDir, until } from "./support/index.ts";

const exec = promisify(execFile);
let env: Record<string, string>;

const run = async (cwd, command, ...args) => (await exec(command, args, { cwd, env })).stdout;

// npm gets a built environment too, plus the settings that say how this machine reaches its registry.
beforeAll(async () => {
  const settings = JSON.parse((await exec("npm", ["config", "list", "--json"], { cwd: root })).stdout);
  env = { ...builtEnvironment(), npm_config_prefer_offline: "true", npm_config_audit: "false" };
  for (const name of ["registry", "cache", "cafile", "proxy", "https-proxy"]) {
    if (settings[name]) env[`npm_config_${name.replace("-", "_")}`] = settings[name];
  }
  for (const name of ["NODE_EXTRA_CA_CERTS", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"]) {
    if (process.env[name]) env[name] = process.env[name];
  }
});

/** The working tree without what git ignores. Packing builds, and must not rewrite the dist that other tests run. */
async function copySource() {
  const copy = tempDir();
  const files = await run(root, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of files.split("\0").filter((file) => file && existsSync(join(root, file)))) {
    cpSync(join(root, file), join(copy, file));
  }
  return copy;
}

async function tarball() {
  const source = await copySource();
  symlinkSync(join(root, "node_modules"), join(source, "node_modules"));
  return join(source, (await run(source, "npm", "pack", "--silent")).trim().split("\n").at(-1));
}

async function gitUrl() {
  const source = await copySource();
  await run(source, "git", "init");
  await run(source, "git", "add", ".");
  await run(source, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Test");
  return `git+${pathToFileURL(source)}`;
}

const SLOW = { timeout: 600_000 };

test(
  "by the README alone, the packed package makes a project whose new tool is tested, served and approved",
  SLOW,
  async () => {
    const [[, setUp, talk], [config], [added]] = ["sh", "ts", "js"].map((language) => blocksOf("README.md", language));
    const [project, packed] = [tempDir(), await tarball()];
    cpSync(packed, join(project, basename(packed)));
    await run(project, "sh", "-ec", setUp);

    const edit = (file, change) =>
      writeFileSync(join(project, file), change(readFileSync(join(project, file), "utf8")));
    const [refund] = /^const refund.*?^\}\);/ms.exec(config);
    edit("tenantry.config.ts", (text) =>
      text.replace("export default", (found) => `${refund}\n${found}`).replace("{ lookup }", "{ lookup, refund }"),
    );
    edit("agent.test.mjs", (text) => text + added);
    expect(await run(project, "npm", "test")).toMatch(/pass 3\n.*fail 0/);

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
  },
);

test("installed from a git URL, the demo completes a turn and every entry loads", SLOW, async () => {
  const project = tempDir();
  writeFileSync(join(project, "package.json"), "{}");
  await run(project, "npm", "install", await gitUrl());

  const demo = await startDemo([join(project, "node_modules/.bin/tenantry")], project);
  expect(await demo.pasteConversation()).toContain("agent: Refunded $20.00 on order A-1001.");

  const imports = `
    import { defineConfig, defineTool, serve } from "tenantry";
    import { scriptedModel, testServer } from "tenantry/testing";
    import "tenantry/session-store";
    console.log("loaded");`;
  expect(await run(project, "node", "--input-type=module", "--eval", imports)).toBe("loaded\n");
});
