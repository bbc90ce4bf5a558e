import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runProgram } from "../support/command.ts";
import {
  addUser,
  cliCommand,
  cliProcesses,
  inProcess,
  obey,
  openRunner,
  openShop,
  order,
  query,
  spawnServer,
  until,
} from "../support/index.ts";
import { publishTally, startRegistry } from "../support/registry.ts";
import { stagedHost } from "../support/staged-host.ts";

const shell = { model: "claude-sonnet-5-6", builtins: { bash: "allow" } };
const TALLY = "printf 'n\\n7\\n' > f; tally f n";
const copiesIn = ({ data }) =>
  readdirSync(join(data, "packages")).flatMap((worker) => readdirSync(join(data, "packages", worker)));

async function shopWithTally(env = {}) {
  const registry = await startRegistry();
  publishTally(registry);
  const REGISTRIES = JSON.stringify(registry.registries);
  return { registry, ...(await openShop({ fixture: "packages", script: obey, env: { REGISTRIES, ...env } })) };
}

test("two workers that need the same packages at once install them once", async () => {
  const { registry, client, server, options } = await shopWithTally({ TENANTRY_CAPACITY: "1" });
  const other = await spawnServer({ ...options, role: "worker" });
  const release = registry.hold("/simple/tally/");
  const sessions = [];
  const holders = "select distinct holder from tenantry.sessions where holder is not null";
  await until(async () => {
    sessions.push(await openRunner(client, "analyst"));
    await sessions.at(-1).post(order(["bash", { command: TALLY }]));
    return (await query(options.databaseUrl, holders)).length === 2;
  });
  release();
  for (const session of sessions) expect((await session.nth("agent.tool_result")).content[0].text).toBe("7");
  expect(registry.asked("/simple/tally/")).toBe(1);
  await until(() => [server, other].every((worker) => copiesIn(worker).length === 1));
});

test("an install whose worker is killed is done again, and leaves nothing behind", async () => {
  const { registry, client, server } = await shopWithTally();
  const release = registry.hold("/simple/tally-core/");
  const session = await openRunner(client, "analyst");
  await session.post(order(["bash", { command: TALLY }]));
  await until(() => registry.asked("/simple/tally-core/"));
  await server.kill("SIGKILL");
  release();
  await server.restart();
  expect((await session.nth("agent.tool_result")).content[0].text).toBe("7");
  expect(copiesIn(server)).toHaveLength(1);
  // So an install that always kills its worker is given up.
  expect(await session.events("session.status_rescheduled")).toHaveLength(1);
});

test("a session takes over the install of one that was interrupted", async () => {
  const { registry, client } = await shopWithTally();
  const release = registry.hold("/simple/tally/");
  const first = await openRunner(client, "analyst");
  await first.post(order(["bash", { command: TALLY }]));
  await until(() => registry.asked("/simple/tally/"));
  const total = (await openRunner(client, "analyst")).sh(TALLY);
  await first.post({ type: "user.interrupt" });
  await until(() => registry.asked("/simple/tally/") === 2);
  release();
  expect(await total).toBe("7");
});

test("an install says why it was stopped, or what it could not reach", async () => {
  const registry = await startRegistry();
  publishTally(registry);
  registry.npm("huge", "1.0.0", {}, { scripts: { postinstall: "head -c 3000000 /dev/zero > file; sleep 600" } });
  registry.hold("/simple/slow/");
  const errorWith = async (packages, more, registries = {}) => {
    const server = await inProcess({
      registries: { ...registry.registries, ...registries },
      privateHosts: ["127.0.0.1"],
      agents: { a: { ...shell, packages } },
      ...more,
    });
    return (await (await openRunner((await server.as()).client, "a")).turn()).error;
  };
  expect(await errorWith({ pip: ["slow"] }, {}, { timeout: "1s" })).toContain("raise registries.timeout");
  expect(await errorWith({ npm: ["huge"] }, { caps: { workspace: "2MB" } })).toContain("raise caps.workspace");
  expect(await errorWith({ pip: ["tally"] }, { privateHosts: [] })).toContain("allow it with privateHosts");
  expect(await errorWith({ pip: ["tally"] }, {}, { pip: `${registry.url}/simple` })).toContain("a registry's files");
  expect(await errorWith({ npm: ["absent"] })).toMatch(/output ends:.*404.*absent/s);
});

test("an install that has gone unused is removed with its blobs, and is done again when it is needed", async () => {
  const { registry, client, server, options } = await shopWithTally();
  const session = await openRunner(client, "analyst");
  await session.sh("tally --help; true");
  await server.kill();
  await query(options.databaseUrl, "update tenantry.package_installs set seen_at = now() - interval '31 days'");
  await server.restart();
  await until(async () => (await query(options.databaseUrl, "select from tenantry.blobs")).length === 0);
  expect(copiesIn(server)).toEqual([]);
  expect(await session.sh(TALLY)).toBe("7");
  expect(registry.asked("/simple/tally/")).toBe(2);
});

test("a tenant keeps its 20 latest installs", async () => {
  const registry = await startRegistry();
  publishTally(registry);
  const server = await inProcess({
    registries: registry.registries,
    privateHosts: ["127.0.0.1"],
    agents: { a: shell },
  });
  const { client } = await server.as({ roles: ["admin"] });
  await query(
    server.databaseUrl,
    `insert into tenantry.package_installs select n, 'test', false, n, 'ready', null, now() - n * interval '1 s' from generate_series(1, 20) n`,
  );
  const { id } = await client.beta.environments.create({
    name: "e",
    config: { type: "cloud", packages: { pip: ["tally"] } },
  });
  server.model.script(obey);
  expect(await (await openRunner(client, "a", { environment_id: id })).sh(TALLY)).toBe("7");
  const kept = (await query(server.databaseUrl, "select digest from tenantry.package_installs")).map(
    ({ digest }) => digest,
  );
  expect([kept.length, kept.includes("19"), kept.includes("20")]).toEqual([20, true, false]);
});

test("a server that is not root installs too, even what locks its own folders", async () => {
  const registry = await startRegistry();
  const locking = "mkdir -p a/b && chmod 0 a/b a && chmod 500 /mnt/packages /workspace";
  registry.npm("locked", "1.0.0", {}, { scripts: { postinstall: locking } });
  registry.npm("broken", "1.0.0", {}, { scripts: { postinstall: `${locking} && exit 1` } });
  publishTally(registry);
  const host = stagedHost("an ordinary user");
  const { server } = await openShop({
    config: `${host.inside.app}/test/fixtures/packages.config.mjs`,
    data: host.inside.data,
    program: host.program,
    script: obey,
    env: { REGISTRIES: JSON.stringify(registry.registries) },
  });
  const { client } = await addUser(server, { roles: ["admin"] });
  const agent = await client.beta.agents.create({
    name: "A",
    model: shell.model,
    tools: [{ type: "agent_toolset_20260401" }],
  });
  const open = async (npm) => {
    const { id } = await client.beta.environments.create({ name: "E", config: { type: "cloud", packages: { npm } } });
    return openRunner(client, agent.id, { environment_id: id });
  };
  expect(await (await openRunner(client, "analyst")).sh(TALLY)).toBe("7");
  expect(await (await open(["locked"])).sh("ls /node_modules/locked/a")).toBe("b");
  expect((await (await open(["broken"])).turn()).error).toMatch(/^The packages could not be installed/);
  expect(copiesIn(host)).toHaveLength(2);
});

test("a spare with one tenant's packages goes to no other tenant", async () => {
  const { registry, server } = await shopWithTally({ TENANTRY_SPARES: "1" });
  const opener = async (tenant) => {
    const { client } = await addUser(server, { tenant, roles: ["admin"] });
    const config = { type: "cloud", packages: { pip: ["mark"] } };
    const { id } = await client.beta.environments.create({ name: "E", config });
    return () => openRunner(client, "analyst", { environment_id: id });
  };
  const [first, second] = [await opener("first"), await opener("second")];
  registry.pip("mark", "1.0", { "mark.py": "print(1)" });
  expect(await (await first()).sh("python3 -m mark")).toBe("1");
  await until(() => cliProcesses(server.pid).length === 2);
  registry.pip("mark", "2.0", { "mark.py": "print(2)" });
  expect(await (await second()).sh("python3 -m mark")).toBe("2");
  expect(await (await first()).sh("python3 -m mark")).toBe("1");
});

test("doctor checks each registry and each agent's packages", async () => {
  const { options } = await shopWithTally();
  const env = { ...options.env, TENANTRY_MODEL_KEY: "key", TENANTRY_MODEL_URL: options.modelUrl };
  const { out } = await runProgram([...cliCommand, "doctor", "--config", options.config], { env });
  expect(out).toMatch(/^ok +registry npm +http:.*for node-.*\nok +registry pip .*for cpython.*\nok +packages analyst/m);
});

test("a long install is told of in a progress note, and not in an error", async () => {
  const { registry, client } = await shopWithTally();
  const release = registry.hold("/simple/tally/");
  const session = await openRunner(client, "analyst");
  await session.post(order(["bash", { command: TALLY }]));
  await until(async () => (await session.events("agent.thinking")).length > 0, 60_000);
  release();
  expect((await session.nth("agent.tool_result")).content[0].text).toBe("7");
  expect((await session.events("agent.thinking"))[0].content).toEqual([{ type: "text", text: "Installing packages." }]);
  expect(await session.events("session.error")).toEqual([]);
});
