import { execFile } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { startDemo } from "./demo.ts";
import { root } from "./docs.ts";
import { builtEnvironment } from "./programs.ts";
import { tempDir } from "./temp-dir.ts";

const exec = promisify(execFile);

/** Runs programs in a built environment, plus the settings that say how this machine's npm reaches its registry. */
export async function npmRunner() {
  const settings = JSON.parse((await exec("npm", ["config", "list", "--json"], { cwd: root })).stdout);
  const env = { ...builtEnvironment(), npm_config_prefer_offline: "true", npm_config_audit: "false" };
  for (const name of ["registry", "cache", "cafile", "proxy", "https-proxy"]) {
    if (settings[name]) env[`npm_config_${name.replace("-", "_")}`] = settings[name];
  }
  for (const name of ["NODE_EXTRA_CA_CERTS", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"]) {
    if (process.env[name]) env[name] = process.env[name];
  }
  return async (cwd, command, ...args) => (await exec(command, args, { cwd, env })).stdout;
}

/** The working tree without what git ignores. Packing builds, and must not rewrite the dist that other tests run. */
export async function copySource(run) {
  const copy = tempDir();
  const files = await run(root, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of files.split("\0").filter((file) => file && existsSync(join(root, file)))) {
    cpSync(join(root, file), join(copy, file));
  }
  return copy;
}

export async function expectDemoAndEntries(run, project: string) {
  const demo = await startDemo([join(project, "node_modules/.bin/tenantry")], project);
  expect(await demo.pasteConversation()).toContain("agent: Refunded $20.00 on order A-1001.");

  const imports = `
    import { defineConfig, defineTool, serve } from "tenantry";
    import { scriptedModel, testServer } from "tenantry/testing";
    import "tenantry/session-store";
    console.log("loaded");`;
  expect(await run(project, "node", "--input-type=module", "--eval", imports)).toBe("loaded\n");
}
