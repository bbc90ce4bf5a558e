import { execFile } from "node:child_process";
import { cpSync, existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";
import { startDemo } from "./support/demo.ts";
import { builtEnvironment, tempDir } from "./support/index.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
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

test.each([
  ["npm pack", tarball],
  ["a git URL", gitUrl],
])("installed from %s, the demo completes a turn and every entry loads", { timeout: 600_000 }, async (_, source) => {
  const project = tempDir();
  writeFileSync(join(project, "package.json"), "{}");
  await run(project, "npm", "install", await source());

  const demo = await startDemo([join(project, "node_modules/.bin/tenantry")], project);
  expect(await demo.pasteConversation()).toContain("agent: Refunded $20.00 on order A-1001.");

  const imports = `
    import { defineConfig, defineTool, serve } from "tenantry";
    import { scriptedModel, testServer } from "tenantry/testing";
    import "tenantry/session-store";
    console.log("loaded");`;
  const options = { cwd: project, env: builtEnvironment() };
  expect((await exec(process.execPath, ["--input-type=module", "--eval", imports], options)).stdout).toBe("loaded\n");
});
