// What holds for every page. The pages' examples are run in test/manual/, and the long ones in test/slow/.
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { checkConfig } from "../src/config/check.ts";
import { loadConfig } from "../src/config/load.ts";
import { runProgram } from "./support/command.ts";
import { blocksOf, PAGES, readPage, root, userProject } from "./support/docs.ts";
import { opening } from "./support/manual.ts";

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

const manual = PAGES.filter((page) => page.startsWith("docs/"));

test("every page opens with an example, which a test takes", () => {
  const tests = readdirSync(join(root, "test"), { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".ts"))
    .map((file) => readPage(join("test", file)))
    .join();
  expect(manual.filter((page) => Object.keys(opening(page)).length === 0)).toEqual([]);
  expect(manual.filter((page) => !tests.includes(`opening("${page}")`))).toEqual([]);
});

test("no page uses a word that the glossary has replaced", () => {
  const replaced = /\b(the CLI|CLI process|(?<!`)park(s|ed|ing)?|end[ -]users?)\b/gi;
  expect(manual.flatMap((page) => (readPage(page).match(replaced) ?? []).map((word) => `${page}: ${word}`))).toEqual(
    [],
  );
});

test("no link leads out of the installed package", () => {
  const packed: string[] = [...JSON.parse(readPage("package.json")).files, "README.md", "LICENSE"];
  const outside = PAGES.flatMap((page) =>
    [...readPage(page).matchAll(/\]\((?!https?:)([^)#]+)/g)]
      .filter(([, file]) => !packed.includes(join(dirname(page), file).split("/")[0]))
      .map(([, file]) => `${page}: ${file}`),
  );
  expect(outside).toEqual([]);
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
  expect(manual.filter((page) => !readPage("README.md").includes(`(${page})`))).toEqual([]);
});
