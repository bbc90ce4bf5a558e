import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { toFile } from "@anthropic-ai/sdk";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { migrate } from "../../src/db/migrate.ts";
import { MIGRATIONS } from "../../src/db/migrations/index.ts";
import { connectPostgres } from "../../src/db/postgres.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";
import { expectAccessible } from "../support/accessibility.ts";
import { press, sees, startBrowser } from "../support/browser.ts";
import {
  addUser,
  builtEnvironment,
  cliCommand,
  connect,
  defer,
  freePort,
  freshDatabase,
  inProcess,
  obey,
  openRunner,
  programGroup,
  query,
  say,
  tempDir,
  toTurn,
  until,
} from "../support/index.ts";
import { opening } from "../support/manual.ts";
import { publishTally, startRegistry } from "../support/registry.ts";
import { OLD } from "../support/rotation.ts";

const model = "claude-sonnet-5-6";
const shell = { model, builtins: { bash: "allow" } };
const NO_ROOM = "its quota of 0 MB has no room for";

async function serverWith(config) {
  const server = await inProcess(config);
  server.model.script(obey);
  const { client, key } = await server.as({ tenant: "acme", roles: ["admin"] });
  const operator = connect(server.url, server.operatorKey);
  const limit = (storage_mb) => operator.post("/v1/tenants/acme", { body: { limits: { storage_mb } } });
  return { server, client, key, limit, use: async () => (await client.get("/v1/storage")).data[0].by_kind };
}

test("the manual's gateway and worker answer a message together", async () => {
  const scripted = await scriptedModel(() => "Hello.");
  defer(scripted.close);
  const [cwd, operatorKey] = [tempDir(), "operator-key"];
  writeFileSync(
    join(cwd, "tenantry.config.ts"),
    `export default ${JSON.stringify({ agents: { support: { model } } })}`,
  );
  const ports = { 7400: await freePort(), 7401: await freePort() };
  const env = {
    ...builtEnvironment(),
    ...{ TENANTRY_MODEL_URL: scripted.url, TENANTRY_MODEL_KEY: "scripted", TENANTRY_SPARES: "0" },
    ...{ TENANTRY_DATABASE_URL: await freshDatabase(), TENANTRY_SECRET: OLD, TENANTRY_OPERATOR_KEY: operatorKey },
  };
  const { start } = programGroup();
  for (const line of opening("docs/operations.md").sh[0].trim().split("\n")) {
    const words = line.split(" ").slice(1, -1);
    start([...cliCommand, ...words.map((word) => String(ports[word] ?? word))], { env, cwd });
  }
  const [url, workerUrl] = Object.values(ports).map((port) => `http://127.0.0.1:${port}`);
  for (const each of [url, workerUrl])
    await until(() =>
      fetch(`${each}/readyz`).then(
        ({ ok }) => ok,
        () => false,
      ),
    );
  const { client } = await addUser({ url, operatorKey });
  const { id } = await client.beta.sessions.create({ agent: "support", environment_id: "default" });
  expect(toTurn(await say(client, id, "Hi")).text).toBe("Hello.");
});

test("a team's folder, an agent's memory and a memory store each count, and stop the turn when full", async () => {
  const { client, limit, use } = await serverWith({
    agents: { mate: { ...shell, lifecycle: "multi-agent", memory: "user" } },
  });
  const { id: memory_store_id } = await client.beta.memoryStores.create({ name: "notes" });
  const session = await openRunner(client, "mate", {
    team: "crew",
    resources: [{ type: "memory_store", memory_store_id }],
  });
  const places = ["/mnt/shared", "/mnt/memory", "/mnt/memory/notes"];
  await limit(1);
  expect(await session.sh(places.map((place) => `printf 12345 > ${place}/kept`).join(" && "))).not.toContain("kept");
  expect(await use()).toMatchObject({ teams: 5, memory: 10 });
  await limit(0);
  for (const place of places)
    expect((await session.turn(["bash", { command: `echo more > ${place}/lost` }])).error).toContain(NO_ROOM);
  expect(await session.sh(`cat ${places.map((place) => `${place}/{kept,lost}`).join(" ")} 2>/dev/null; true`)).toBe(
    "12345".repeat(3),
  );
});

test("a file that is moved to another folder stays where it was if the move does not fit", async () => {
  const { client, limit } = await serverWith({
    agents: { mate: { ...shell, lifecycle: "multi-agent", memory: "user" } },
  });
  const { id: memory_store_id } = await client.beta.memoryStores.create({ name: "notes" });
  const session = await openRunner(client, "mate", {
    team: "crew",
    resources: [{ type: "memory_store", memory_store_id }],
  });
  await session.sh("echo kept | tee /workspace/own /mnt/shared/ours");
  await limit(0);
  for (const [file, to] of [
    ["/workspace/own", "/mnt/shared"],
    ["/workspace/own", "/mnt/memory/notes"],
    ["/mnt/shared/ours", "/workspace"],
    ["/mnt/shared/ours", "/mnt/memory"],
  ]) {
    const command = `mv ${file} ${to}`;
    expect((await session.turn(["bash", { command }])).error, command).toContain(NO_ROOM);
    expect(await session.sh(`cat ${file}; true`), command).toBe("kept");
  }
});

test("a tenant's own packages count and can be deleted, and the config's do not count", async () => {
  const registry = await startRegistry();
  publishTally(registry);
  const packages = { pip: ["tally"] };
  const { client, limit, use } = await serverWith({
    registries: registry.registries,
    privateHosts: ["127.0.0.1"],
    tenantAgents: { network: ["*"] },
    agents: { analyst: { ...shell, packages } },
  });
  await limit(0);
  expect(await (await openRunner(client, "analyst")).sh("command -v tally")).toContain("tally");
  const { id: environment_id } = await client.beta.environments.create({
    name: "e",
    config: { type: "cloud", packages },
  });
  const agent = await client.beta.agents.create({ name: "a", model, tools: [{ type: "agent_toolset_20260401" }] });
  const session = await openRunner(client, agent.id, { environment_id });
  expect((await session.turn()).error).toContain(NO_ROOM);
  expect((await use()).packages).toBe(0);
  await limit(100);
  expect(await session.sh("command -v tally")).toContain("tally");
  expect((await use()).packages).toBeGreaterThan(0);
  expect(await client.delete("/v1/storage/packages")).toEqual({ type: "packages_deleted", installs: 1 });
  expect((await use()).packages).toBe(0);
  expect(await session.sh("command -v tally")).toContain("tally");
});

test("the console sets the quota and shows the use, and a chat's attachment that does not fit leaves nothing", async () => {
  const { server, client, key } = await serverWith({ agents: { support: { model } } });
  await client.beta.files.upload({ file: await toFile(Buffer.alloc(2 ** 20, "a"), "a.txt") });
  const browser = await startBrowser();
  const page = await browser.open(`${server.url}/#key=${server.operatorKey}`);
  await page.getByRole("link", { name: "acme" }).click();
  await sees(page, "1.0 MB stored, with no quota");
  await page.getByLabel("All storage, in MB").fill("1");
  await press(page, "Save");
  await sees(page, "1.0 MB stored, of 1 MB");
  await expectAccessible(page);
  const admins = await browser.open(`${server.url}/#key=${key}`);
  await admins.getByRole("navigation", { name: "Pages" }).getByRole("link", { name: "Usage" }).click();
  await sees(admins, "The quota is full");

  const parts = [{ type: "file", mediaType: "text/plain", filename: "b.txt", url: "data:text/plain;base64,Yg==" }];
  const body = { id: "chat", trigger: "submit-message", messages: [{ id: "m", role: "user", parts }] };
  await expect(client.post("/v1/ai-sdk/support", { body })).rejects.toThrow("no room for 1 B more");
  await until(async () => (await query(server.databaseUrl, "select from tenantry.blobs")).length === 1);
});

test("a session that an earlier release makes, before an upgrade or during it, is known to pin its skills and its members'", async () => {
  const { queries, close } = connectPostgres(await freshDatabase(), console.error);
  defer(close);
  await migrate(
    queries,
    MIGRATIONS.filter(({ name }) => name < "024"),
  );
  const having = (version: string) => ({ system: "\0", skills: [{ id: "skill_1", version }] });
  const agent = JSON.stringify({ ...having("skver_a1"), multiagent: { agents: [{ spec: having("skver_b2") }] } });
  await sql`insert into tenants (id, name, vars, limits) values ('acme', '""', '{}', '{}')`.execute(queries);
  await sql`insert into records (id, tenant_id, kind, body) values ('skill_1', 'acme', 'skill', '{}')`.execute(queries);
  const create = (id: string) =>
    sql`insert into sessions (id, tenant_id, user_id, agent_id, agent_version, agent, environment_id, metadata)
      values (${id}, 'acme', 'ann', 'a', 1, ${agent}, 'default', '{}')`.execute(queries);
  await create("sesn_1");
  await migrate(queries);
  await create("sesn_2");
  const sessions = await queries.selectFrom("sessions").select("skill_versions").execute();
  expect(sessions.map(({ skill_versions }) => skill_versions?.sort())).toEqual(Array(2).fill(["skver_a1", "skver_b2"]));
});
