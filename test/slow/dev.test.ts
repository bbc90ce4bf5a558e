import { readFileSync, renameSync, rmSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { connect } from "../../src/testing/client.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";
import { say } from "../../src/testing/turn.ts";
import { defer } from "../support/cleanup.ts";
import { runProgram } from "../support/command.ts";
import { devProject } from "../support/dev.ts";
import { cliCommand } from "../support/server.ts";
import { decide, obey, openRunner, order } from "../support/session.ts";
import { expectNoRefusal } from "../support/unbroken.ts";
import { until } from "../support/until.ts";

const CONFIG = "tenantry.config.ts";
const BROKEN = /still serving/;
/** A config with one tool, `t`. The first line is `head`, and the second holds `tool`, `agent` and `more`. */
const config = ({ head = "", run = '() => "one"', tool = "", agent = "", more = "" } = {}) => `${head}
export default { ${more} agents: { support: { model: "claude-sonnet-5-6", tools: { t: { description: "T.", input: { type: "object" }, run: ${run}, ${tool} } }, ${agent} } } };`;
const skill = (body: string) => `---\nname: returns\ndescription: For returns.\n---\n${body}`;

let model;
beforeAll(async () => {
  model = await scriptedModel(obey);
  defer(model.close);
  expectNoRefusal(model);
});

describe("one server", () => {
  let files, dev, alice, session;
  const save = (parts = {}, pattern = undefined) => dev.after(() => files.write(CONFIG, config(parts)), pattern);
  const answer = async (of = session) => (await of.run(["t", {}]))[0].result;
  beforeAll(async () => {
    files = devProject({ [CONFIG]: "export default {\n  agents: {,\n};" });
    dev = files.start({ model, env: { TENANTRY_SPARES: "1" }, command: cliCommand.toSpliced(1, 0, "--expose-gc") });
    await dev.waitFor(/tenantry\.config\.ts:2:12\nWaiting for a fix/);
    files.write(CONFIG, config());
    alice = await dev.as("alice");
    session = await openRunner(alice, "support");
  });

  test("a save by rename, a burst of saves, and a file that is deleted and restored all end with the last text live", async () => {
    files.write("next", config({ run: '() => "renamed"' }));
    await dev.after(() => renameSync(files.path("next"), files.path(CONFIG)));
    expect(await answer()).toBe("renamed");

    const slowly = (n: number) => `console.log("loads ${n}"); await new Promise((wake) => setTimeout(wake, 300));`;
    await save({ head: slowly(0) }, /loads 0/);
    for (let n = 1; n <= 20; n++) files.write(CONFIG, config({ head: slowly(n), run: `() => "save ${n}"` }));
    await dev.waitFor(/loads 20\n.*Reloaded/s);
    expect(await answer()).toBe("save 20");

    expect(await dev.after(() => rmSync(files.path(CONFIG)), BROKEN)).toContain("There is no config file");
    await save();
    expect(await answer()).toBe("one");
  });

  test.each([
    ["lib/a.ts", "export default 'A' as string;", "export default 'A' as ;", ":1:23"],
    ["lib/b.mjs", "export default 'A';", "\nthrow new Error('No');\nexport default 1;", ":2:7"],
    ["lib/c.cjs", "module.exports = 'A';", "\nmodule.exports = ;", ":2:18"],
    ["esm/d.js", "export default 'A';", "export default ;", ":1:16"],
    ["lib/e.json", '["A"]', '[\n"A",]', ":2:5"],
  ])("a new import, %s, is watched while it is missing, broken and good", async (file, good, bad, place) => {
    files.write("esm/package.json", '{ "type": "module" }');
    const parts = { head: `import value from "./${file}";`, run: "() => String(value)" };
    expect(await save(parts, BROKEN)).toContain(`${CONFIG}:1:19`);
    expect(await dev.after(() => files.write(file, bad), BROKEN)).toContain(files.path(file) + place);
    await dev.after(() => files.write(file, good));
    await dev.after(() => files.replace(file, "A", "B"));
    expect(await answer()).toBe("B");
  });

  test("a wrong setting, a bad skill and an agent that this host refuses leave the last good config serving", async () => {
    await save();
    const run = '() => "two"';
    expect(await save({ run, agent: "sytem: 'x'" }, BROKEN)).toContain("sytem");
    expect(await save({ run, agent: "packages: { pip: ['tally'] }" }, BROKEN)).toContain("has packages");
    files.write("returns/SKILL.md", "---\nname: returns\ndescription: a: b\n---\n");
    expect(await save({ run, agent: "skills: ['./returns']" }, BROKEN)).toMatch(/SKILL\.md .* line 3, column 14/);
    expect(await answer()).toBe("one");
    await dev.after(() => files.write("returns/SKILL.md", skill("Fine.")));
    expect(await answer()).toBe("two");
  });

  test("an error that a load leaves uncaught is printed, and ends nothing", async () => {
    await save({ head: 'setTimeout(() => { throw new Error("Later"); });' }, /uncaught at .*config\.ts:1:26/);
    expect(await answer()).toBe("one");
  });

  test("a skill that a function names is watched, and a spare of the last config serves no session", async () => {
    files.write("named/SKILL.md", skill("First wording."));
    await save({ agent: "skills: () => ['./named']" });
    const loaded = async (of) => {
      await of.run(["skill", { skill: "returns" }]);
      return JSON.stringify(model.requests.at(-1).messages);
    };
    const first = await openRunner(alice, "support");
    expect(await loaded(first)).toContain("First wording.");
    const metrics = { headers: { "x-api-key": await dev.keyOf("the operator") } };
    await until(async () => /sessions_spare 1/.test(await (await fetch(`${await dev.url()}/metrics`, metrics)).text()));

    await dev.after(() => files.replace("named/SKILL.md", "First", "Second"));
    expect(await loaded(await openRunner(alice, "support"))).toContain("Second wording.");
    expect(await loaded(first)).toContain("Second wording.");
  });

  test("a session whose agent is taken out is told so", async () => {
    await dev.after(() => files.write(CONFIG, config().replace("support", "other")));
    await session.post(order(["t", {}]));
    expect((await session.nth("session.error")).error.message).toContain("no longer in the config");
  });

  test("a rule's and a notice's exceptions are printed with their places, and a changed tool is approved again", async () => {
    const head = 'const fail = (): never => { throw new Error("Oops"); };';
    await save({ head, more: "rules: [fail]," });
    await answer(await openRunner(alice, "support"));
    expect(dev.output()).toMatch(
      /a rule failed, so the call was denied at \S+config\.ts:1:35 tenant=acme .*call=call_/,
    );

    const asks = { head, more: "notify: [fail],", tool: "approval: { by: 'gérant' }" };
    await save(asks);
    const asking = await openRunner(alice, "support");
    await asking.post(order(["t", {}]));
    const [first] = await asking.waiting();
    await dev.waitFor(/a delivery will be tried again: Oops at \S+config\.ts:1:35/);
    await save({ ...asks, run: '() => "edited"' });
    await decide(await dev.as("gérant"), first);
    await decide(await dev.as("gérant"), (await asking.waiting(2))[0]);
    await dev.waitFor(new RegExp(`${asking.id} .* t -> succeeded`));
  });

  test("nothing keeps the configs that were replaced", async () => {
    const head = `const run = () => "one"; const all = (globalThis.all ??= []); gc();
      console.log("kept", all.filter((ref) => ref.deref()).length, "of", all.length); all.push(new WeakRef(run));`;
    let printed: string;
    for (let n = 0; n <= 40; n++) {
      printed = await save({ head, run: "run" });
      if (n % 10 === 0) await answer(await openRunner(alice, "support"));
    }
    expect(Number(/kept (\d+) of 40/.exec(printed)[1])).toBeLessThan(6);
  });
});

test("links and sessions outlast a restart, and the page's commands make tenants with other variables", async () => {
  const agent = "system: ({ tenant }) => 'The plan is ' + tenant.vars.plan";
  const files = devProject({ [CONFIG]: config({ agent, tool: "approval: { by: 'manager' }" }) });
  const links = (dev) => Promise.all(["alice", "manager", "admin", "the operator"].map(dev.keyOf));
  const first = files.start({ model, flags: [] });
  const before = await links(first);
  const { id } = await openRunner(await first.as("alice"), "support");
  expect(await first.kill()).toBe(0);
  const dev = files.start({ model, flags: [] });
  expect(await links(dev)).toEqual(before);
  expect(await (await dev.as("alice")).beta.sessions.retrieve(id)).toMatchObject({ id });

  const page = readFileSync(new URL("../../docs/dev.md", import.meta.url), "utf8");
  const commands = /```sh\n(npx tenantry tenants.*?)```/s
    .exec(page)[1]
    .replaceAll("npx tenantry", cliCommand.join(" "));
  const url = await dev.url();
  const { out } = await runProgram(["sh", "-ec", commands], { cwd: files.project, env: { TENANTRY_URL: url } });
  for (const [key, plan] of [
    [before[0], "pro"],
    [/tnk_\w+/.exec(out)[0], "starter"],
  ]) {
    const client = connect(url, key);
    await say(client, (await openRunner(client, "support")).id, "Hello");
    expect(model.requests.at(-1).system).toContain(`The plan is ${plan}`);
  }
});

test("a database that the config itself puts in the environment is refused too", async () => {
  const head = 'process.env.TENANTRY_DATABASE_URL = "postgres://127.0.0.1:9/real";';
  const dev = devProject({ [CONFIG]: config({ head }) }).start();
  await dev.waitFor(/Unset TENANTRY_DATABASE_URL/);
  expect(await dev.exited).toBe(1);
});

test.each([
  ["another host", { flags: ["--host", "0.0.0.0"] }, 2, "loopback only"],
  ["PostgreSQL", { env: { TENANTRY_DATABASE_URL: "postgres://127.0.0.1:9/real" } }, 1, "Unset TENANTRY_DATABASE_URL"],
  ["a folder that it did not make", { flags: ["--data", "."] }, 1, "did not make the data folder"],
])("it will not start on %s", async (_, options, code, reason) => {
  const dev = devProject({ [CONFIG]: "this is never loaded" }).start(options);
  await dev.waitFor(new RegExp(reason));
  expect(await dev.exited).toBe(code);
});

test("a call that runs in the background outlasts a reload, and then does not keep `dev` from stopping", async () => {
  const run = '() => new Promise(() => console.log("began"))';
  const tool = 'timeout: "1h", approval: { wait: "background" }';
  const files = devProject({ [CONFIG]: config({ run, tool }) });
  const dev = files.start({ model });
  const alice = await dev.as("alice");
  await (await openRunner(alice, "support")).run(["t", {}]);
  const [{ id }] = (await alice.get("/v1/approvals")).data;
  await dev.after(() => decide(alice, id), /began/);
  await dev.after(() => files.write(CONFIG, config({ tool })));
  // The runner is then surely at the point where it waits for the call.
  await say(alice, (await openRunner(alice, "support")).id, "Hello");
  expect(dev.output()).not.toMatch(/t -> (unknown|failed|cancelled)/);
  expect(await dev.kill()).toBe(0);
}, 150_000);
