import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runProgram } from "../support/command.ts";
import { root } from "../support/docs.ts";
import { opening } from "../support/manual.ts";

test("the benchmark's profile prints the line that the page shows, with this machine's times", async () => {
  const { sh, text } = opening("docs/performance.md");
  // The script would first build again, under the other tests.
  const parts = /^npm run bench -- (.*)/.exec(sh[0])[1].split(" ");
  const { code, out } = await runProgram([join(root, "node_modules/.bin/jiti"), "bench/main.ts", ...parts], {
    cwd: root,
    // Under root, PostgreSQL runs as another user, who cannot enter a test's own folder.
    env: { BENCH_ROUNDS: "2", TMPDIR: tmpdir() },
  });
  const shape = (printed: string) => printed.replace(/\d+\.\d/g, "N");
  expect([code, shape(out)]).toEqual([0, expect.stringContaining(shape(text[0]))]);
});
