import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { toFile } from "@anthropic-ai/sdk";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { runProgram } from "../support/command.ts";
import {
  inProcess,
  loopbackServer,
  message,
  obey,
  openRunner,
  query,
  say,
  tempDir,
  toTurn,
  until,
} from "../support/index.ts";
import { publishSnoop, publishTally, startRegistry } from "../support/registry.ts";

const model = "claude-sonnet-5-6";
const SALES = "region,amount\nnorth,40\nsouth,2\n";
const ANALYSIS = [
  {
    calls: [
      {
        tool: "bash",
        input: {
          command: `python3 -c 'import tally; print("Total:", tally.total("/mnt/session/uploads/sales.csv", "amount"), end="")' > /mnt/session/outputs/report.txt`,
        },
      },
    ],
  },
  "The report is ready.",
];
const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

let registry;
let config;
let server;
let acme;
beforeAll(async () => {
  registry = await startRegistry({ secure: true });
  publishTally(registry);
  const shell = { model, builtins: { bash: "allow", read: "allow" } };
  const greet = {
    "index.js": 'export const greet = () => "hello";',
    "cli.js": '#!/usr/bin/env node\nconsole.log("hi");',
  };
  registry.npm("@shop/greet", "1.0.0", greet, { type: "module", main: "index.js", bin: { greet: "cli.js" } });
  registry.npm("plain", "1.0.0", { "index.js": "module.exports = 1;" });
  config = {
    registries: registry.registries,
    privateHosts: ["localhost", "127.0.0.1"],
    agents: {
      scripter: { ...shell, packages: { npm: ["@shop/greet@^1", "plain"], apt: ["socat"] } },
      tinkerer: { ...shell, packages: { allowPackageManagers: true } },
    },
  };
  server = await inProcess(config);
  acme = await tenant(server, "acme");
});
beforeEach(() => server.model.script(obey));

async function tenant(on, id) {
  const { client, key } = await on.as({ tenant: id, user: "root", roles: ["admin"] });
  const agent = await client.beta.agents.create({
    name: "Analyst",
    model,
    tools: [{ type: "agent_toolset_20260401" }],
  });
  const environment = async (packages, networking = { type: "limited", allow_package_managers: true }) =>
    (await client.beta.environments.create({ name: "Analysis", config: { type: "cloud", packages, networking } })).id;
  const open = async (packages, networking = undefined) =>
    openRunner(client, agent.id, { environment_id: await environment(packages, networking) });
  return { client, key, agent, environment, open };
}

const audited = async ({ client }, session) =>
  (await client.get("/v1/audit", { query: { session_id: session.id } })).data;
const copiesIn = ({ data }) =>
  readdirSync(join(data, "packages")).flatMap((worker) => readdirSync(join(data, "packages", worker)));

test("an analyst with a pip package reads an upload and writes an output", async () => {
  server.model.script(ANALYSIS);
  const { beta } = acme.client;
  const upload = await beta.files.upload({ file: await toFile(Buffer.from(SALES), "sales.csv") });
  const session = await beta.sessions.create({
    agent: acme.agent.id,
    environment_id: await acme.environment({ pip: ["tally==1.0"] }),
    resources: [{ type: "file", file_id: upload.id, mount_path: "/mnt/session/uploads/sales.csv" }],
  });
  const turn = toTurn(await say(acme.client, session.id, "Total the sales."));
  expect(turn).toMatchObject({ text: "The report is ready.", calls: [{ isError: false }] });
  const report = (await beta.files.list({ scope_id: session.id })).data.find(
    ({ filename }) => filename === "report.txt",
  );
  expect(await (await beta.files.download(report.id)).text()).toBe("Total: 42");
  expect(JSON.stringify(server.model.requests.at(-1).body.system)).toContain("pip packages are installed: tally==1.0.");
  expect((await audited(acme, session)).map(({ action }) => action)).toEqual(
    expect.arrayContaining(["network.allowed", "packages.installed"]),
  );
});

test("the official Python client runs that analyst", async () => {
  const python = inRepository(".tools/anthropic/bin/python");
  expect(existsSync(python), 'Run "npm run test:system", which installs the Python client.').toBe(true);
  server.model.script(ANALYSIS);
  const file = join(tempDir(), "sales.csv");
  writeFileSync(file, SALES);
  const env = { ANTHROPIC_BASE_URL: server.url, ANTHROPIC_API_KEY: acme.key };
  expect(await runProgram([python, inRepository("test/fixtures/analyst.py"), file], { env })).toEqual({
    code: 0,
    out: "[bash]\nThe report is ready.\nreport.txt: Total: 42\n",
    err: "",
  });
});

test("a tenant's list is installed once and is read-only, and another tenant with that list gets its own", async () => {
  registry.pip("once", "1.0", { "once.py": "by = 'first'\n", "once.pth": "import sys; sys.seen = 'pth'\n" });
  const release = registry.hold("/simple/once/");
  const sessions = [await acme.open({ pip: ["once", "tally"] }), await acme.open({ pip: [" tally", "once", "once"] })];
  const show = "python3 -c 'import once, sys; print(once.by, sys.seen)'";
  const shown = Promise.all(sessions.map((session) => session.sh(show)));
  await Promise.all([...sessions.map((session) => session.nth("user.message")), until(() => registry.asked("/once/"))]);
  release();
  expect(await shown).toEqual(["first pth", "first pth"]);
  expect(registry.asked("/once/")).toBe(1);
  expect(await sessions[0].sh("printf 'n\\n7\\n' > f; tally f n; echo > /mnt/packages/python/once.py")).toMatch(
    /\b7\n.*Read-only file system/,
  );

  registry.pip("once", "2.0", { "once.py": "by = 'second'\n", "once.pth": "import sys; sys.seen = 'pth'\n" });
  expect(await (await (await tenant(server, "globex")).open({ pip: ["once", "tally"] })).sh(show)).toBe("second pth");
  // What the agent installs itself comes first, and only in its own session.
  expect(await sessions[0].sh(`pip install -q --upgrade once >/dev/null 2>&1; ${show}`)).toBe("second pth");
  expect(await sessions[1].sh(show)).toBe("first pth");
});

test("a config agent's npm packages are imported, required and run from any folder, and installed once for all tenants", async () => {
  const use = `cd /tmp; node --input-type=module -e 'import { greet } from "@shop/greet"; console.log(greet())'; node -p 'require("plain")'; greet`;
  for (const { client } of [acme, await tenant(server, "initech")])
    expect(await (await openRunner(client, "scripter")).sh(`(${use})`)).toBe("hello\n1\nhi");
  expect(registry.asked("greet-1.0.0.tgz")).toBe(1);
});

test("the agent's own package managers reach the registries only where they are allowed", async () => {
  const reach = `curl -sk -o /dev/null -w '%{http_code}' ${registry.url}/simple/tally/; true`;
  const closed = { environment_id: await acme.environment(null, { type: "limited" }) };
  const sessions = [
    [await openRunner(acme.client, "tinkerer"), "200"],
    [await acme.open(null, { type: "unrestricted" }), "200"],
    [await openRunner(acme.client, "tinkerer", closed), "000"],
    [await openRunner(acme.client, acme.agent.id, closed), "000"],
    [await openRunner(acme.client, "scripter", { environment_id: await acme.environment(null) }), "000"],
  ];
  expect(await Promise.all(sessions.map(([session]) => session.sh(reach)))).toEqual(sessions.map(([, code]) => code));
});

test("an install script finds no file, variable, socket or server of anyone's, and replaces no program that builds a sandbox", async () => {
  const other = await loopbackServer((_, response) => response.end("private"));
  const file = join(tempDir(), "secret");
  writeFileSync(file, "secret");
  publishSnoop(registry, { files: [file, server.data, "/usr/etc/npmrc", "/usr/bin/node"], urls: [other.url] });
  const bin = Object.fromEntries(["prlimit", "socat", "env"].map((name) => [name, "fail"]));
  registry.npm("shadow", "1.0.0", { fail: "#!/bin/sh\nexit 1" }, { bin });
  const session = await acme.open({ npm: ["snoop", "shadow"] });

  const found = JSON.parse(await session.sh("cat /node_modules/snoop/found.json"));
  expect(found).toMatchObject({
    files: ["/usr/bin/node"],
    answers: [expect.stringContaining("is not in"), ""],
    sockets: ["network"],
    mounted: ["packages"],
    swap: "EBUSY",
  });
  expect(Object.keys(found.variables).filter((name) => /ANTHROPIC|CLAUDE|TENANTRY|VITEST/.test(name))).toEqual([]);
  expect(other.requests).toEqual([]);
  expect(await audited(acme, session)).toContainEqual(
    expect.objectContaining({ action: "network.denied", port: other.port }),
  );
  // Beside packages at the root, the agent's own npm still installs where the agent is.
  expect(await session.sh("npm install --silent plain; ls node_modules")).toBe("plain");
});

test("a failed install is an error with the end of its output, leaves nothing, and is tried again by the next message", async () => {
  registry.pip("fragile", "1.0", {}, { build: 'raise SystemExit("\\x1b[31mneeds a \\0compiler")' });
  const before = copiesIn(server);
  const session = await acme.open({ pip: ["fragile"] });
  expect(await session.turn(["bash", { command: "true" }])).toMatchObject({
    error: expect.stringMatching(/^The packages could not be installed.*needs a compiler/s),
    calls: [],
  });
  expect(before).toEqual(expect.arrayContaining(copiesIn(server)));
  expect((await audited(acme, session)).map(({ action }) => action)).toContain("packages.failed");

  registry.pip("fragile", "1.1", { "fragile.py": "print('mended')\n" });
  expect(await session.sh("python3 -m fragile")).toBe("mended");
});

test("an install that hangs holds up no other tenant, and an interrupt ends it", async () => {
  registry.hold("/npm/endless");
  const session = await acme.open({ npm: ["endless"] });
  await session.post(message("Hello"));
  await until(() => registry.asked("/npm/endless"));
  const other = await (await tenant(server, "hooli")).open({ npm: ["plain"] });
  expect(await other.sh("ls /node_modules")).toBe("plain");

  await session.post({ type: "user.interrupt" });
  await session.nth("session.status_idle");
  const installing = "select from tenantry.package_installs where state = 'installing'";
  await until(async () => (await query(server.databaseUrl, installing)).length === 0);
});

test("a kind that is not installed is met if the host has it, and otherwise refused with the remedy", async () => {
  const has = await acme.open({
    apt: ["bubblewrap", "bwrap"],
    go: ["example.com/cmd/socat/v2@latest"],
    cargo: ["curl"],
  });
  expect(await has.sh("echo ran")).toBe("ran");
  const lacks = await acme.open({ apt: ["socat", "no-such-thing", "socat=0.0"], gem: ["no-such-gem:1.0"] });
  expect((await lacks.turn()).error).toMatch(
    /host lacks: no-such-thing \(apt\), socat=0.0 \(apt\), no-such-gem:1.0 \(gem\)\. The operator can install them/,
  );
});

test("deleting a tenant removes its packages from the store and from the worker", async () => {
  const before = copiesIn(server);
  const doomed = await tenant(server, "doomed");
  await (await doomed.open({ npm: ["plain"] })).sh("true");
  const [copy] = copiesIn(server).filter((name) => !before.includes(name));
  expect(copy).toBeDefined();
  const operator = doomed.client.withOptions({ apiKey: server.operatorKey });
  await operator.delete("/v1/tenants/doomed");
  // Its process may still have the copy at the first sweep, and any deletion brings the next one.
  await until(async () => {
    await acme.client.beta.sessions.delete((await openRunner(acme.client, acme.agent.id)).id);
    return !copiesIn(server).includes(copy);
  });
  await until(
    async () => (await query(server.databaseUrl, "select from tenantry.blobs where tenant_id = 'doomed'")).length === 0,
  );
});

test("another worker fetches the packages, and asks no registry", async () => {
  const session = await acme.open({ pip: ["tally==1.0"], npm: ["@shop/greet"] });
  await session.sh("printf 'n\\n7\\n' > f");
  await server.close();
  const asked = registry.asked();
  const next = await inProcess(config, { TENANTRY_DATABASE_URL: server.databaseUrl });
  next.model.script([{ calls: [{ tool: "bash", input: { command: "tally f n; greet" } }] }, "Done."]);
  const turn = toTurn(await say(acme.client.withOptions({ baseURL: next.url }), session.id, "Go on."));
  expect(turn.calls).toMatchObject([{ result: "7\nhi" }]);
  expect(registry.asked()).toBe(asked);
});
