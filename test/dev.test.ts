// One `tenantry dev` and one session, edited again and again. Rarer cases are in slow/dev.test.ts.
import { beforeAll, expect, test } from "vitest";
import { scriptedModel } from "../src/testing/scripted-model.ts";
import { defer } from "./support/cleanup.ts";
import { devProject } from "./support/dev.ts";
import { decide, obey, openRunner, order } from "./support/session.ts";
import { faultsIn } from "./support/unbroken.ts";
import { until } from "./support/until.ts";

const CONFIG = "tenantry.config.ts";
const FILES = {
  [CONFIG]: `import { appendFileSync, existsSync } from "node:fs";
import { typed } from "./typed.ts";
const tool = (run, more = {}) => ({ description: "A tool.", input: { type: "object" }, run, ...more });
const tools = {
  versions: tool(() => typed),
  refund: tool(() => "refunded", { approval: { by: "manager" } }),
  slow: tool(async () => {
    console.log("slow began");
    while (!existsSync("go")) await new Promise((wake) => setTimeout(wake, 20));
    return "slow1";
  }),
};
export default {
  sandbox: "none",
  rules: [],
  agents: { support: { model: "claude-sonnet-5-6", system: () => "prompt1", skills: ["./skills/returns"], tools } },
};`,
  "typed.ts": 'import { esm } from "./esm.mjs";\nexport const typed: string = "ts1 " + esm;',
  "esm.mjs":
    'import { deep } from "./deep.mjs";\nimport cjs from "./common.cjs";\nexport const esm = deep + " " + cjs;',
  "deep.mjs": 'export const deep = "esm1";',
  "common.cjs": 'module.exports = "cjs1 " + require("./data.json").value;',
  "data.json": '{ "value": "json1" }',
  "skills/returns/SKILL.md": "---\nname: returns\ndescription: For returns.\n---\nskill1",
};

let model, files, dev, session;
beforeAll(async () => {
  model = await scriptedModel(obey);
  defer(model.close);
  files = devProject(FILES);
  dev = files.start({ model });
  session = await openRunner(await dev.as("alice"), "support");
});
const results = async (...calls) => (await session.run(...calls)).map(({ result }) => result);

test("a live session's next message gets the new prompt, tools, rules, imports and skill, on the stream that was open", async () => {
  const streamed = await session.watch();
  expect(await results(["versions", {}])).toEqual(["ts1 esm1 cjs1 json1"]);

  for (const [file, word] of Object.entries({
    "typed.ts": "ts",
    "deep.mjs": "esm",
    "common.cjs": "cjs",
    "data.json": "json",
    "skills/returns/SKILL.md": "skill",
    [CONFIG]: "prompt",
  }))
    expect(await dev.after(() => files.replace(file, `${word}1`, `${word}2`))).toContain(file.replace("/SKILL.md", ""));
  await dev.after(() => files.replace(CONFIG, "rules: []", 'rules: [({ input }) => input.no && { deny: "Not so." }]'));
  await dev.after(() => files.replace(CONFIG, "const tools = {", 'const tools = { added: tool(() => "new"),'));

  const [versions, added] = await results(
    ["versions", {}],
    ["added", {}],
    ["added", { no: "\x9b" }],
    ["skill", { skill: "returns" }],
  );
  expect([versions, added]).toEqual(["ts2 esm2 cjs2 json2", "new"]);
  expect(model.requests.at(-1).system).toContain("prompt2");
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain("skill2");
  expect(dev.output()).toContain('acme/alice added {"no":"\\u009b"} -> deny (rules[0]; Not so.)');
  await until(() => streamed.filter(({ type }) => type === "session.status_idle").length === 2);
});

test("a broken edit prints its place, and the last good config still serves", async () => {
  const printed = await dev.after(() => files.replace("deep.mjs", '"esm2"', '\n  "esm3" +'), /still serving/);
  expect(printed).toContain(`${files.path("deep.mjs")}:2:11`);
  expect(await results(["versions", {}])).toEqual(["ts2 esm2 cjs2 json2"]);
  await dev.after(() => files.replace("deep.mjs", " +", ""));
});

test("a running tool finishes once and a waiting approval still waits, through edits, and no request breaks the one before", async () => {
  await dev.after(() => session.post(order(["slow", {}], ["refund", {}])), /slow began/);
  await dev.after(() => files.replace(CONFIG, "slow1", "slow2"));
  files.write("go", "");
  const [approval] = await session.waiting(4);
  await dev.after(() => files.replace(CONFIG, "prompt2", "prompt3"));
  await decide(await dev.as("manager"), approval);
  await session.nth("session.status_idle", 5);

  expect(model.requests.at(-1).results.map(({ text }) => text.trim())).toEqual(["slow1", "refunded"]);
  expect(dev.output().match(/slow began/g)).toHaveLength(1);
  expect(dev.output()).toMatch(/refund {} -> ask \(.*manager.*refund -> allowed by manager.*refund -> succeeded/s);
  expect(await session.events("session.status_rescheduled")).toEqual([]);
  expect(faultsIn(model.requests)).toEqual([]);
  expect(dev.output().match(/Sign in/g)).toHaveLength(1);
});
