// The README's own walk-through is run in slow/package.test.ts, and the longer samples in slow/docs.test.ts.
import { existsSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { checkConfig } from "../src/config/check.ts";
import { loadConfig } from "../src/config/load.ts";
import { runProgram } from "./support/command.ts";
import { blocksOf, PAGES, readPage, root, userProject } from "./support/docs.ts";
import { nodeFlags } from "./support/server.ts";

const samples = PAGES.flatMap((page) =>
  blocksOf(page, "ts").map((code, index) => ({ code, file: `${page.replace(/\W/g, "-")}-${index}.ts` })),
);
const bin = (name: string) => join(root, "node_modules/.bin", name);
let project: string;

beforeAll(() => {
  project = userProject();
  for (const { file, code } of samples) writeFileSync(join(project, file), code);
});

test("every TypeScript sample compiles strictly against the built package", async () => {
  expect(samples.length).toBeGreaterThan(8);
  const flags =
    "--noEmit --strict --skipLibCheck --allowImportingTsExtensions --module nodenext --target es2023 --types node";
  expect(
    await runProgram([bin("tsc"), ...flags.split(" "), ...samples.map(({ file }) => file)], { cwd: project }),
  ).toMatchObject({ code: 0, out: "" });
});

test.each(samples.filter(({ code }) => code.includes("export default")))(
  "the config in $file is accepted",
  async ({ file }) => {
    expect(checkConfig(await loadConfig(join(project, file)))).toHaveProperty("agents");
  },
);

test("the README's tests pass on its config, the split refund among them", async () => {
  const head = `import assert from "node:assert/strict";
    import { after, test } from "node:test";
    import { testServer } from "tenantry/testing";
    const server = await testServer("README-md-0.ts", { script: [] });
    after(() => server.close());\n`;
  writeFileSync(join(project, "readme.mjs"), head + blocksOf("README.md", "js")[0]);
  expect(await runProgram([process.execPath, ...nodeFlags, "readme.mjs"], { cwd: project })).toMatchObject({
    code: 0,
    out: expect.stringMatching(/split into ten.*pass 2\n/s),
  });
});

test("every link leads to a file and a heading that exist, and the README lists every page", () => {
  const anchorsOf = (page: string) =>
    [...readPage(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = PAGES.flatMap((page) =>
    [...readPage(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor))
        ? []
        : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
  expect(PAGES.filter((page) => page.startsWith("docs/") && !readPage("README.md").includes(`(${page})`))).toEqual([]);
});
