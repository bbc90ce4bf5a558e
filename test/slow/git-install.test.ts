import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { test } from "vitest";
import { tempDir } from "../support/index.ts";
import { copySource, expectDemoAndEntries, npmRunner } from "../support/install.ts";

test("installed from a git URL, the demo completes a turn and every entry loads", { timeout: 600_000 }, async () => {
  const run = await npmRunner();
  const [source, project] = [await copySource(run), tempDir()];
  await run(source, "git", "init");
  await run(source, "git", "add", ".");
  await run(source, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Test");
  writeFileSync(join(project, "package.json"), "{}");
  await run(project, "npm", "install", `git+${pathToFileURL(source)}`);
  await expectDemoAndEntries(run, project);
});
