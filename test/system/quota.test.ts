import { toFile } from "@anthropic-ai/sdk";
import { beforeAll, expect, test } from "vitest";
import { connect, metric, obey, openRunner, order, query, say, toTurn, until } from "../support/index.ts";
import { opening, serveExample } from "../support/manual.ts";

const KB = 1024;
const model = "claude-sonnet-5-6";
let server;
let tenants = 0;

beforeAll(async () => {
  const agent = { model, builtins: { bash: "allow" }, memory: "user" };
  server = await serveExample(`export default ${JSON.stringify({ agents: { agent } })}`);
  server.model.script(obey);
});

async function tenantWith(storage_mb: number | null) {
  const tenant = `t${++tenants}`;
  const { client } = await server.as({ tenant, roles: ["admin"] });
  const limit = (storage_mb) =>
    connect(server.url, server.operatorKey).post(`/v1/tenants/${tenant}`, { body: { limits: { storage_mb } } });
  await limit(storage_mb);
  return {
    ...{ tenant, client, limit },
    upload: async (kb: number, fill = "a") =>
      client.beta.files.upload({ file: await toFile(Buffer.alloc(kb * KB, fill), "a.txt") }),
    skill: async (text: string) => [await toFile(Buffer.from(`---\ndescription: d\n---\n${text}`), "policy/SKILL.md")],
    use: async () => (await client.get("/v1/storage")).data[0],
    blobs: async () =>
      (await query(server.databaseUrl, `select from tenantry.blobs where tenant_id = '${tenant}'`)).length,
  };
}

const FULL = { status: 409, error: { error: { type: "storage_quota_error" } } };

test("the manual's example sets a quota and shows the use", async () => {
  const { sh, text } = opening("docs/quotas.md");
  expect(await server.shell(sh[0])).toMatchObject({ code: 0, out: expect.stringContaining(text[0]) });
});

test("uploads at once cannot pass the quota together, and deleting frees it at once", async () => {
  const { client, upload, use, blobs, limit, skill } = await tenantWith(1);
  const tries = await Promise.allSettled([..."abcdefgh"].map((fill) => upload(300, fill)));
  const kept = tries.flatMap((tried) => tried.value ?? []);
  expect(kept).toHaveLength(3);
  expect(tries.find(({ reason }) => reason).reason).toMatchObject({
    ...FULL,
    message: expect.stringContaining("stores 900 KB, and its quota of 1 MB has no room for 300 KB more. Delete files"),
  });
  await expect(client.beta.skills.create({ files: await skill("x".repeat(200 * KB)) })).rejects.toMatchObject(FULL);
  await until(async () => (await blobs()) === 3);
  await client.beta.files.delete(kept[0].id);
  await upload(424);
  expect(await use()).toMatchObject({ storage_mb: 1, used_bytes: 1024 * KB, left_bytes: 0 });
  expect(await metric(server, "tenants_near_quota")).toBe(1);

  // What is stored while there is no quota counts once there is one again.
  await client.beta.files.delete(kept[1].id);
  await upload(1);
  await limit(null);
  await upload(2000);
  await limit(2);
  await expect(upload(1)).rejects.toMatchObject(FULL);
  expect(await (await client.beta.files.download(kept[2].id)).text()).toHaveLength(300 * KB);
  await client.beta.files.delete(kept[2].id);
});

test("a mounted upload counts once, until its last session goes, and a memory by its current text", async () => {
  const { client, upload, use } = await tenantWith(1);
  const { id: file_id } = await upload(1000);
  const mount = () => openRunner(client, "agent", { resources: [{ type: "file", file_id }] });
  const sessions = [await mount(), await mount()];
  await client.beta.files.delete(file_id);
  expect((await use()).by_kind).toMatchObject({ uploads: 1000 * KB, workspaces: 0 });

  const { memories } = client.beta.memoryStores;
  const { id: memory_store_id } = await client.beta.memoryStores.create({ name: "notes" });
  const remember = (path: string) => memories.create(memory_store_id, { path, content: "x".repeat(20 * KB) });
  const memory = await remember("/a");
  await expect(remember("/b")).rejects.toMatchObject(FULL);
  await memories.delete(memory.id, { memory_store_id });
  await remember("/b");
  for (const { id } of sessions) await client.beta.sessions.delete(id);
  expect(await use()).toMatchObject({ used_bytes: 20 * KB, by_kind: { memory: 20 * KB } });
});

test("an agent that fills the quota is stopped, keeps what it had saved, and can make room", async () => {
  const { client, use, limit } = await tenantWith(1);
  const session = await openRunner(client, "agent");
  await session.sh("head -c 600K /dev/zero > kept");
  const turn = await session.turn(["bash", { command: "head -c 600K /dev/zero > more" }]);
  expect(turn.error).toContain(
    "were not saved. The tenant stores 600 KB, and its quota of 1 MB has no room for 600 KB",
  );
  expect(turn.calls).toMatchObject([{ isError: true }]);
  await expect(client.post(`/v1/sessions/${session.id}/fork`)).rejects.toMatchObject(FULL);

  await limit(0);
  expect(await session.sh("ls; rm kept")).toBe("kept");
  expect((await use()).used_bytes).toBe(0);
});

test("a session outlives all that it was made from, and a deleted skill goes with its last session", async () => {
  const { client, skill, use, blobs, tenant } = await tenantWith(null);
  const { skills, agents, environments, vaults, sessions } = client.beta;
  const [own, theirs] = [
    await skills.create({ files: await skill("Own.") }),
    await skills.create({ files: await skill("Theirs.") }),
  ];
  const having = ({ id }) => ({ model, skills: [{ type: "custom", skill_id: id }] });
  const member = await agents.create({ name: "member", ...having(theirs) });
  const lead = await agents.create({
    name: "lead",
    ...having(own),
    multiagent: { type: "coordinator", agents: [member.id] },
  });
  const [environment, vault] = [await environments.create({ name: "e" }), await vaults.create({ display_name: "v" })];
  const source = await sessions.create({ agent: lead.id, environment_id: environment.id, vault_ids: [vault.id] });

  await skills.versions.create(own.id, { files: await skill("Newer.") });
  await skills.versions.delete(own.latest_version_id, { skill_id: own.id });
  for (const { id } of [own, theirs]) await skills.delete(id);
  for (const { id } of [lead, member]) await agents.archive(id);
  await environments.delete(environment.id);
  await vaults.delete(vault.id);
  const fork = await client.post(`/v1/sessions/${source.id}/fork`);
  await sessions.delete(source.id);
  await until(async () => (await blobs()) === 2);

  const turn = toTurn(await say(client, fork.id, order(["skill", { skill: "policy" }]).content[0].text));
  expect(turn).toMatchObject({ stopReason: "end_turn", calls: [{ isError: false }] });
  expect(JSON.stringify(server.model.requests.at(-1).messages)).toContain("Own.");
  expect((await use()).by_kind.skills).toBeGreaterThan(0);
  await sessions.delete(fork.id);
  expect((await use()).used_bytes).toBe(0);
  await until(async () => (await blobs()) === 0);
  expect(await query(server.databaseUrl, `select from tenantry.storage_counts where tenant_id = '${tenant}'`)).toEqual(
    [],
  );
});
