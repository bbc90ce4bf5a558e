import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { TestProject } from "vitest/node";
import { launchPostgres } from "./postgres.ts";

declare module "vitest" {
  interface ProvidedContext {
    postgresUrl: string;
  }
}

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  // Test workers inherit this environment, and the official client and the SDK would both read these.
  for (const name of Object.keys(process.env)) {
    if (/^(ANTHROPIC|CLAUDE|TENANTRY)/.test(name)) delete process.env[name];
  }
  const [build, postgres] = await Promise.allSettled([
    promisify(execFile)("npm", ["run", "build"], { cwd: project.config.root }),
    launchPostgres(),
  ]);
  if (postgres.status === "rejected") throw postgres.reason;
  if (build.status === "rejected") {
    await postgres.value.close();
    throw new Error(`The build failed:\n${build.reason.stdout}${build.reason.stderr}`);
  }
  project.provide("postgresUrl", postgres.value.url);
  return postgres.value.close;
}
