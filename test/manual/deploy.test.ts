import { expect, test } from "vitest";
import { scriptedModel } from "../../src/testing/index.ts";
import { runProgram } from "../support/command.ts";
import { userProject } from "../support/docs.ts";
import { cliCommand, defer, modelKey } from "../support/index.ts";
import { opening } from "../support/manual.ts";
import { confinedRole, startPgBouncer } from "../support/pgbouncer.ts";

test("database.md: doctor accepts a pooler with a direct URL, and asks for the direct URL when it is left out", async () => {
  const { sh, text } = opening("docs/database.md");
  const { url } = await confinedRole();
  const pooled = await startPgBouncer(url, { pool_mode: "transaction" });
  const model = await scriptedModel([]);
  defer(model.close);
  const script = sh[0]
    .replace(/postgres:\S+@pooler\S+/, pooled)
    .replace(/postgres:\S+@db\.\S+/, url)
    .replace("npx tenantry", cliCommand.join(" "));
  const run = (code) =>
    runProgram(["sh", "-ec", code], {
      cwd: userProject(),
      env: { TENANTRY_MODEL_URL: model.url, TENANTRY_MODEL_KEY: modelKey },
    });
  const [both, one] = await Promise.all([run(script), run(script.replace(/.*DIRECT_URL.*/, ""))]);
  expect(both.out.replace(/PostgreSQL \d+/, "PostgreSQL 15")).toContain(text[0]);
  expect(one).toMatchObject({
    code: 1,
    out: expect.stringMatching(/failed +database .*set TENANTRY_DATABASE_DIRECT_URL/),
  });
});
