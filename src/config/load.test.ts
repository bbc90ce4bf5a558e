import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { checkConfig } from "./check.ts";
import { loadConfig } from "./load.ts";

const root = mkdtempSync(join(tmpdir(), "config 配置 "));
afterAll(() => rmSync(root, { recursive: true }));

function save(source, name = "tenantry.config.ts") {
  const file = join(mkdtempSync(join(root, "project-")), name);
  writeFileSync(file, source);
  return file;
}

const SOURCE = `import { defineConfig, defineTool } from "tenantry";
import { z } from "zod";
const find = defineTool({ description: "Find.", input: z.object({ id: z.string().describe("The id.") }), run: () => 1 });
export default defineConfig({ agents: { support: { model: "m", system: \`你好
🙂\`, tools: { find } } } });
`;

test.each([
  ["TypeScript", SOURCE, undefined],
  ["a byte-order mark and CRLF", `\ufeff${SOURCE.replaceAll("\n", "\r\n")}`, undefined],
  ["JavaScript", SOURCE, "tenantry.config.mjs"],
  ["zod/v4", SOURCE.replace('"zod"', '"zod/v4"'), undefined],
])("a config with %s loads in a folder where nothing is installed", async (_, source, name) => {
  const file = save(source, name);
  const { agents, folder } = checkConfig(await loadConfig(file));
  expect(folder).toBe(dirname(file));
  expect(agents.support.system).toBe("你好\n🙂");
  expect(agents.support.tools.find.input.jsonSchema.properties).toEqual({
    id: { type: "string", description: "The id." },
  });
});

test("the user's own copy of zod is the one used", async () => {
  const file = save(SOURCE.replace('model: "m"', "model: whose").replace("{ z }", "{ z, whose }"));
  const copy = join(dirname(file), "node_modules/zod");
  mkdirSync(dirname(copy));
  cpSync(join(import.meta.dirname, "../../node_modules/zod"), copy, { recursive: true });
  writeFileSync(join(copy, "index.js"), 'export const whose = "theirs";', { flag: "a" });
  const { model, tools } = checkConfig(await loadConfig(file)).agents.support;
  expect(model).toBe("theirs");
  expect(tools.find.input.jsonSchema.required).toEqual(["id"]);
  expect(await tools.find.input.parse({ id: 1 })).toMatchObject({ ok: false, problem: expect.stringMatching(/^id: /) });
});

test("a loaded config remembers its file, even when spread", async () => {
  const file = save('export default { agents: { a: { model: "m" } } };');
  const config = await loadConfig(file);
  expect(() => checkConfig({ ...config, agnets: {} })).toThrow(`${file} has a mistake`);
});

test.each([
  ["a syntax error", "export default {\n  agents: {,\n};", /tenantry\.config\.ts:2:/],
  ["a throw", "\n\nthrow new Error('No billing key');", /No billing key.*tenantry\.config\.ts:3:/s],
  ["a syntax error after a type", "const a: string = ;", /Unexpected token\n {4}at .*tenantry\.config\.ts:1:19$/],
  ["a throw on the first line", "const a: string = 'x'; throw new Error(a);", /at .*tenantry\.config\.ts:1:30$/],
  ["a throw after an enum", "\nenum A { B, C }\nconst a: A = A.B; throw new Error();", /tenantry\.config\.ts:3:25$/],
  ["a missing import", '\nimport "./billing.ts";', /Cannot find module.*billing.*\n {4}at .*tenantry\.config\.ts:2:8$/],
  ["no default export", "export const config = { agents: {} };", /no default export.*export default defineConfig/],
  ["nothing in it", "", /no default export/],
  ["a function for a config", "export default () => ({});", /not a config/],
  ["a wrong key", "export default { agents: { a: {} } };", /agents\.a\.model is missing/],
])("a file with %s is refused, naming the file and the cause", async (_, source, cause) => {
  const file = save(source);
  const error = await loadConfig(file).catch((thrown) => thrown);
  expect(error.name).toBe("ConfigError");
  expect(error.message).toContain(file);
  expect(error.message).toMatch(cause);
});

test("an imported file that is not JSON is refused with its line and column", async () => {
  const file = save('import plans from "./plans.json"; export default plans;');
  writeFileSync(join(dirname(file), "plans.json"), '\ufeff[\r\n  "pro",\r\n]');
  await expect(loadConfig(file)).rejects.toThrow(/not JSON.*\n {4}at .*plans\.json:3:1$/);
});

test("a missing file or a folder is refused with the remedy", async () => {
  await expect(loadConfig(join(root, "absent.ts"))).rejects.toThrow(/no config file at .*absent\.ts.*--config/);
  await expect(loadConfig(root)).rejects.toThrow("no config file");
});

test("the manual's example loads and its tool runs", async () => {
  const manual = readFileSync(join(import.meta.dirname, "../../docs/configuration.md"), "utf8");
  const { agents } = checkConfig(await loadConfig(save(/```ts\n(.*?)```/s.exec(manual)[1])));
  const status = agents.support.tools.order_status.run({ order: "A-1" }, { tenant: { id: "acme" } });
  expect(status).toEqual({ order: "A-1", status: "shipped" });
});
