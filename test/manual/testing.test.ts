import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runProgram } from "../support/command.ts";
import { userProject } from "../support/docs.ts";
import { opening } from "../support/manual.ts";
import { nodeFlags } from "../support/server.ts";

test("the test that opens the page on testing passes, and fails if the clock stops short of the expiry", async () => {
  const [cwd, [code]] = [userProject(), opening("docs/testing.md").js];
  const run = (text: string) => {
    writeFileSync(join(cwd, "refund.test.mjs"), text);
    return runProgram([process.execPath, ...nodeFlags, "--test", "refund.test.mjs"], { cwd });
  };
  expect((await run(code)).out).toMatch(/pass 1\n.*fail 0/);
  expect(await run(code.replace('"72h"', '"71h"'))).toMatchObject({ code: 1, out: expect.stringContaining("waiting") });
}, 180_000);
