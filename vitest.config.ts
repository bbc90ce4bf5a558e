import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

// Test workers inherit this environment, and the official client and the SDK would both read these.
for (const name of Object.keys(process.env)) {
  if (/^(ANTHROPIC|CLAUDE|TENANTRY)/.test(name)) delete process.env[name];
}

const onBothDatabases = readdirSync(join(import.meta.dirname, "test"))
  .map((name) => `test/${name}`)
  .filter((file) => file.endsWith(".test.ts"))
  .filter((file) => /\.each\(databases\b/.test(readFileSync(join(import.meta.dirname, file), "utf8")));

/** Other tests take these features and the migrations through PostgreSQL, so their own second run can wait for the slow suite. */
const laterOnPostgres = [
  "background",
  "handoff",
  "kills",
  "erasure",
  "gateway-stream",
  "synced-folder",
  "released-data",
].map((name) => `test/${name}.test.ts`);
const nowOnPostgres = onBothDatabases.filter((file) => !laterOnPostgres.includes(file));

/** A fresh clone has no timings, so vitest starts with the largest files. These are short to read and long to run. */
const LONG = /(crash\/server|released-data|speed|fairness|restart|kills|tutorial|docs)\.test/;

class LongFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (LONG.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => a.project.name.localeCompare(b.project.name) || rank(a) - rank(b));
  }
}

const BUILD = "test/support/setup-build.ts";
const POSTGRES = "test/support/setup-postgres.ts";

const suite = (name: string, include: string[], globalSetup: string[]) => ({
  extends: true as const,
  test: { name, include, globalSetup },
});

export default defineConfig({
  test: {
    projects: [
      suite("fast", ["src/**/*.test.ts"], []),
      suite("embedded", ["test/*.test.ts"], [BUILD]),
      suite("system", ["test/{system,crash}/**/*.test.ts", ...nowOnPostgres], [BUILD, POSTGRES]),
      ...(process.env.SLOW_TESTS
        ? [
            suite(
              "slow",
              ["{test/slow,test/manual,examples}/**/*.test.ts", "test/system/sandbox.test.ts", ...laterOnPostgres],
              [BUILD, POSTGRES],
            ),
          ]
        : []),
    ],
    sequence: { sequencer: LongFirst },
    setupFiles: ["test/support/file-setup.ts"],
    // The default on two cores is one worker, which leaves them idle whenever a test waits.
    maxWorkers: 3,
    // Optimising the embedded database's WebAssembly costs more than it saves in a test.
    execArgv: ["--liftoff-only"],
    // Otherwise every file loads the whole server again, which takes longer than most tests.
    isolate: false,
    unstubEnvs: true,
    testTimeout: 90_000,
    hookTimeout: 90_000,
  },
});
