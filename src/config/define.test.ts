import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";

test("the compiler infers a tool's input from its schema and refuses misuse", () => {
  const root = join(import.meta.dirname, "../..");
  const flags =
    "--ignoreConfig --noEmit --strict --skipLibCheck --allowImportingTsExtensions --module nodenext --types node";
  const tsc = spawnSync(
    process.execPath,
    ["node_modules/typescript/bin/tsc", ...flags.split(" "), "test/fixtures/inferred-input.ts"],
    { cwd: root, env: {}, encoding: "utf8" },
  );
  expect(tsc.stdout + tsc.stderr).toBe("");
  expect(tsc.status).toBe(0);
});
