// The README's own walk-through is run in slow/package.test.ts.
import { cpSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { checkConfig } from "../src/config/check.ts";
import { loadConfig } from "../src/config/load.ts";
import { runProgram } from "./support/command.ts";
import { blocksOf, PAGES, readPage, root } from "./support/docs.ts";
import {
  addUser,
  asleep,
  cliPath,
  decide,
  faultsIn,
  inProcess,
  openSession,
  openShop,
  say,
  tempDir,
  toTurn,
} from "./support/index.ts";

const samples = PAGES.flatMap((page) =>
  blocksOf(page, "ts").map((code, index) => ({ code, file: `${page.replace(/\W/g, "-")}-${index}.ts` })),
);
const bin = (name: string) => join(root, "node_modules/.bin", name);
let project: string;

// A user's project, which holds the support desk and every sample.
beforeAll(() => {
  project = tempDir();
  mkdirSync(join(project, "node_modules"));
  symlinkSync(root, join(project, "node_modules/tenantry"));
  for (const name of ["zod", "vitest", "@anthropic-ai", "@types"])
    symlinkSync(join(root, "node_modules", name), join(project, "node_modules", name));
  for (const file of ["tenantry.config.ts", "orders.ts"])
    cpSync(join(root, "examples/support-desk", file), join(project, file));
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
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
    export default config;`,
  );
  const script = [{ calls: [{ tool: "refund", input: { order: "A-1", amount: 500 } }] }, "Done.", "$300.", "Bye."];
  const { server, client, model, options, effects } = await openShop({ config, script });
  const session = await openSession(client, "support");
  expect(toTurn(await say(client, session.id, "Refund $500 of A-1.")).stopReason).toBe("requires_action");
  await server.kill("SIGKILL");
  await server.restart();

  const manager = await addUser(server, { tenant: "acme", user: "max", roles: ["manager"] });
  await decide(manager.client, (await session.waiting())[0], { result: "allow", input: { amount: 300 } });
  await session.nth("session.status_idle", 2);
  for (const text of ["How much?", "Thanks."]) {
    await asleep(options.databaseUrl, session.id);
    await say(client, session.id, text);
  }

  expect(effects()).toEqual([{ order: "A-1", amount: 300 }]);
  expect(await session.texts()).toEqual(script.slice(1));
  expect(model.requests[1].results[0].text).toContain("Refunded $300 on A-1 at acme.");
  expect(faultsIn(model.requests)).toEqual([]);
  expect(JSON.stringify(model.requests[3].messages).match(/"signature"/g)).toHaveLength(3);
});

test("the test on the testing page passes", async () => {
  writeFileSync(join(project, "sample.test.ts"), blocksOf("docs/testing.md", "ts")[0]);
  expect(await runProgram([bin("vitest"), "run"], { cwd: project })).toMatchObject({
    code: 0,
    out: expect.stringContaining("1 passed"),
  });
});

test("the API's first conversation and the command line's scripts run as written", async () => {
  const server = await inProcess(join(project, "tenantry.config.ts"));
  server.model.script(() => "On its way.");
  const here = (code: string) => code.replaceAll("localhost:7400", new URL(server.url).host);
  const sh = (code: string, env) =>
    runProgram(["sh", "-ec", `tenantry() { node ${cliPath} "$@"; }\n${here(code)}`], { env });

  const made = await sh(blocksOf("docs/api.md", "sh")[0], { TENANTRY_OPERATOR_KEY: server.operatorKey });
  writeFileSync(join(project, "talk.mjs"), here(blocksOf("docs/api.md", "ts")[0]));
  const env = { TENANTRY_KEY: /"key":"(.*?)"/.exec(made.out)[1] };
  expect((await runProgram(["node", "talk.mjs"], { cwd: project, env })).out).toContain("On its way.");

  const { key } = await server.as({ roles: ["admin"] });
  expect(await sh(blocksOf("docs/cli.md", "sh")[0], { TENANTRY_URL: server.url, TENANTRY_KEY: key })).toMatchObject({
    code: 0,
    err: "",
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
