// The README's own walk-through is run in slow/package.test.ts.
import { existsSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { checkConfig } from "../src/config/check.ts";
import { loadConfig } from "../src/config/load.ts";
import { runProgram } from "./support/command.ts";
import { blocksOf, PAGES, readPage, root, userProject } from "./support/docs.ts";
import { addUser, allAsleep, decide, faultsIn, openSession, openShop, say, toTurn } from "./support/index.ts";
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

test("the README's refund outlives a killed server, runs once as edited, and its conversation stays unbroken", async () => {
  const config = join(project, "watched.config.ts");
  writeFileSync(
    config,
    `import { appendFileSync } from "node:fs";
    import config from "./README-md-0.ts";
    const { support } = config.agents;
    const { run } = support.tools.refund;
    support.sleepAfter = "100ms";
    support.tools.refund.run = (input, call) => {
      appendFileSync(process.env.EFFECTS_FILE, JSON.stringify(input) + "\\n");
      return run(input, call);
    };
    export default { ...config, sandbox: "none" };`,
  );
  const script = [{ calls: [{ tool: "refund", input: { order: "A-1", amount: 500 } }] }, "Done.", "$300.", "Bye."];
  const { server, client, model, effects } = await openShop({ config, script });
  const session = await openSession(client, "support");
  expect(toTurn(await say(client, session.id, "Refund $500 of A-1.")).stopReason).toBe("requires_action");
  await server.kill("SIGKILL");
  await server.restart();

  const manager = await addUser(server, { tenant: "acme", user: "max", roles: ["manager"] });
  await decide(manager.client, (await session.waiting())[0], { result: "allow", input: { amount: 300 } });
  await session.nth("session.status_idle", 2);
  for (const text of ["How much?", "Thanks."]) {
    await allAsleep(server);
    await say(client, session.id, text);
  }

  expect(effects()).toEqual([{ order: "A-1", amount: 300 }]);
  expect(await session.texts()).toEqual(script.slice(1));
  expect(model.requests[1].results[0].text).toContain("Refunded $300 on A-1 at acme.");
  expect(faultsIn(model.requests)).toEqual([]);
  expect(JSON.stringify(model.requests[3].messages).match(/"signature"/g)).toHaveLength(3);
});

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

test("the test on the testing page passes", async () => {
  writeFileSync(join(project, "sample.test.ts"), blocksOf("docs/testing.md", "ts")[0]);
  expect(
    await runProgram([bin("vitest"), "run", ...nodeFlags.map((flag) => `--execArgv=${flag}`)], { cwd: project }),
  ).toMatchObject({
    code: 0,
    out: expect.stringContaining("1 passed"),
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
