import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type { TestProject } from "vitest/node";
import { openDatabase } from "../../src/db/open-database.ts";
import { bundle } from "./bundle.ts";

declare module "vitest" {
  interface ProvidedContext {
    migratedFolder: string;
  }
}

/** Builds dist/, unless SKIP_BUILD says that it is current, and migrates the embedded database that tests copy. */
export default async function setup(project: TestProject): Promise<() => void> {
  if (!process.env.SKIP_BUILD) {
    await promisify(execFile)("npm", ["run", "build"], { cwd: project.config.root }).catch(({ stdout, stderr }) => {
      throw new Error(`The build failed:\n${stdout}${stderr}`);
    });
    await bundle();
    // For the other suites of this run.
    process.env.SKIP_BUILD = "1";
  }
  const dataFolder = mkdtempSync(join(tmpdir(), "tenantry-migrated-"));
  const db = await openDatabase({ url: undefined, dataFolder, report: console.error });
  const { rows } = await db.boss.getDb().executeSql("select oid from pg_database where datname <> current_database()");
  await db.close();
  // Nothing opens the template databases, and they are half of the files that each test server would copy.
  for (const { oid } of rows) rmSync(join(dataFolder, "database/base", String(oid)), { recursive: true });
  project.provide("migratedFolder", dataFolder);
  return () => rmSync(dataFolder, { recursive: true, force: true });
}
