import { readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { brotliDecompressSync } from "node:zlib";
import { expect, test } from "vitest";
import { auditLog } from "../../src/audit/audit.ts";
import { verifyChain } from "../../src/audit/read.ts";
import { restoreBackup } from "../../src/db/backup/restore.ts";
import { writeBackup } from "../../src/db/backup/write.ts";
import { secretCipher } from "../../src/db/cipher.ts";
import { openDatabase } from "../../src/db/open-database.ts";
import { InstalledSecrets } from "../../src/db/rotation/installed-secrets.ts";
import { markOf } from "../../src/db/secret.ts";
import { createRecord } from "../../src/tenants/records.ts";
import { rotateSecret } from "../../src/tenants/rotate-secret.ts";
import { createTenant } from "../../src/tenants/tenants.ts";
import { runProgram } from "../support/command.ts";
import { filesHolding } from "../support/everything-stored.ts";
import { unpackFolder } from "../support/folder-archive.ts";
import {
  addUser,
  cliCommand,
  connect,
  decide,
  defer,
  eventsAfter,
  freshDatabase,
  inProcess,
  obey,
  openRunner,
  openShop,
  order,
  query,
  say,
  spawnServer,
  tempDir,
  toTurn,
  until,
} from "../support/index.ts";
import { opening } from "../support/manual.ts";
import { NEW, OLD } from "../support/rotation.ts";

const fixture = (name: string) => fileURLToPath(new URL(`../fixtures/released-0773439/${name}`, import.meta.url));
const made = JSON.parse(readFileSync(fixture("made.json"), "utf8"));
const THIRD = "third-secret-0123456789abcdef0123456789";

/** Decides the approval that the release left waiting, and checks its audit chain before and after. */
async function expectToGoOn(server, { session, head, ...keys }) {
  const [ann, max] = [connect(server.url, keys.ann), connect(server.url, keys.max)];
  const { data: waiting } = await max.get("/v1/approvals?status=pending");
  expect(toTurn(await eventsAfter(ann, session, () => decide(max, waiting[0].id))).text).toBe("Done.");
  expect(await max.get("/v1/audit/verify", { query: { head } })).toMatchObject({ ok: true });
}

test("the manual's example rotates the release's data folder, which goes on, and an earlier backup restores", async () => {
  const cwd = tempDir();
  const [data, unpacked] = [join(cwd, ".tenantry"), tempDir()];
  unpackFolder(readFileSync(fixture("data-folder.br")), unpacked);
  renameSync(unpacked, data);
  const shell = (code: string, env = {}) =>
    runProgram(["sh", "-ec", `tenantry() { ${cliCommand.join(" ")} "$@"; }\n${code}`], { cwd, env });
  const secretIn = (name: string) => readFileSync(join(data, name), "utf8").trim();
  const old = secretIn("secret");
  expect(await shell("tenantry backup before")).toMatchObject({ code: 0 });

  const rotated = await shell(opening("docs/rotation.md").sh[0]);
  expect(rotated).toMatchObject({ code: 0, out: expect.stringContaining("Rotated the secret.") });
  const [retired, ...others] = readdirSync(data).filter((name) => name.startsWith("secret."));
  expect([secretIn(retired), others]).toEqual([old, []]);
  expect(rotated.err).toContain(retired);
  // As if it had been killed just before its last step.
  renameSync(join(data, retired), join(data, "secret.previous"));
  expect((await shell("tenantry secret rotate")).out).toContain("Rotated the secret. Rows encrypted again: 0.");
  expect((await shell("tenantry restore before --data copy", { TENANTRY_SECRET: secretIn("secret") })).err).toContain(
    "needs the secret of that time",
  );
  expect(await shell("tenantry restore before --data copy", { TENANTRY_SECRET: old })).toMatchObject({ code: 0 });

  // A second rotation, in two steps, with a server between them.
  expect(await shell("tenantry secret rotate --prepare")).toMatchObject({ code: 0 });
  const env = { TENANTRY_SECRET: undefined };
  const { server, options } = await openShop({
    database: "embedded",
    fixture: "released-files",
    script: obey,
    data,
    env,
  });
  const operator = connect(server.url, server.operatorKey);
  await operator.post("/v1/tenants/acme", { body: { model_key: "acme-key" } });
  const signing = await operator.get("/v1/signing-secret");
  expect((await shell("tenantry secret rotate")).err).toContain("in use by another Tenantry process");
  await server.kill();
  const mark = markOf(secretIn("secret.previous"));
  const [sealed] = filesHolding(data, mark)
    .map((file) => new RegExp(`${mark}[\\w+/]{48}(?![0-9a-f]{4})`).exec(readFileSync(join(data, file), "latin1")))
    .filter((found) => found && /[G-Z]/.test(found[0]));
  expect(JSON.parse((await shell("tenantry secret rotate --json")).out)).toMatchObject({ encrypted: 1 });
  expect(filesHolding(data, sealed[0])).toEqual([]);

  await expect(spawnServer({ ...options, env: { ...options.env, TENANTRY_SECRET: old } })).rejects.toThrow(
    "was retired",
  );
  await server.restart();
  expect(await operator.get("/v1/signing-secret")).toEqual(signing);
  await expectToGoOn(server, made.embedded);
});

test("the release's PostgreSQL is rotated beside a server, and its user's stubs verify through two rotations", async () => {
  const databaseUrl = await freshDatabase();
  await query(databaseUrl, brotliDecompressSync(readFileSync(fixture("postgres.sql.br"))).toString());
  const both = { TENANTRY_SECRET: NEW, TENANTRY_PREVIOUS_SECRET: OLD };
  const rotate = (env) =>
    runProgram([...cliCommand, "secret", "rotate"], { env: { TENANTRY_DATABASE_URL: databaseUrl, ...env } });
  const { server, options } = await openShop({ fixture: "released-files", script: obey, databaseUrl, env: both });
  expect((await rotate({ ...both, TENANTRY_SECRET: THIRD })).err).toContain(`lack the new secret: pid ${server.pid} `);
  expect(await rotate(both)).toMatchObject({ code: 0, err: "" });
  await expectToGoOn(server, made.postgres);
  const path = "/v1/tenants/acme/users/ann";
  const { id } = await connect(server.url, server.operatorKey).delete(path);
  await until(async () => (await query(databaseUrl, "select from tenantry.erasures where step is null")).length);

  // A process that is frozen cannot say that it lacks the secret.
  process.kill(server.pid, "SIGSTOP");
  const second = await rotate({ TENANTRY_SECRET: THIRD, TENANTRY_PREVIOUS_SECRET: NEW }).finally(() =>
    process.kill(server.pid, "SIGCONT"),
  );
  expect(second).toMatchObject({ code: 0, err: "" });
  await until(async () => (await fetch(`${server.url}/readyz`)).status === 503);
  await expect(addUser(server, { tenant: "acme", user: "late" })).rejects.toThrow();
  await server.kill();

  const next = await spawnServer({
    ...options,
    env: { ...options.env, TENANTRY_SECRET: THIRD, TENANTRY_PREVIOUS_SECRET: undefined },
  });
  const max = connect(next.url, made.postgres.max);
  expect(await max.get("/v1/audit/verify", { query: { head: made.postgres.head } })).toMatchObject({ ok: true });
  expect((await max.get(`${path}/export`)).erasures).toMatchObject([{ id, status: "done" }]);
  expect((await max.get("/v1/audit?action=secret.rotated")).data).toMatchObject([{ rotation: 2 }, { rotation: 1 }]);
});

test("a worker that missed a rotation hands its sessions over, and fails no turn", async () => {
  const databaseUrl = await freshDatabase();
  const { server, options } = await openShop({ fixture: "released-files", script: obey, databaseUrl });
  const { client, key } = await addUser(server, { tenant: "acme", user: "sue" });
  const session = await openRunner(client, "support");
  await session.sh("echo kept > notes");
  const db = await open(databaseUrl);
  process.kill(server.pid, "SIGSTOP");
  await rotateSecret(db, given).finally(() => process.kill(server.pid, "SIGCONT"));
  await until(async () => (await fetch(`${server.url}/readyz`)).status === 503);

  const next = await spawnServer({ ...options, data: tempDir(), env: { ...options.env, TENANTRY_SECRET: NEW } });
  const text = order(["bash", { command: "cat notes" }]).content[0].text;
  const turn = toTurn(await say(connect(next.url, key), session.id, text));
  expect(turn).toMatchObject({ stopReason: "end_turn", calls: [{ result: "kept" }] });
  expect(await query(databaseUrl, "select from tenantry.workers")).toHaveLength(1);
});

async function open(url?: string) {
  const db = await openDatabase({ url: url ?? (await freshDatabase()), dataFolder: tempDir(), report: console.error });
  defer(db.close);
  return db;
}

/** A tenant with more credentials and audit records than a batch takes. */
async function filled() {
  const db = await open();
  await InstalledSecrets.open(db.queries, { secret: OLD });
  await db.transaction(async (tx) => {
    await createTenant(tx, "acme", {});
    for (let n = 0; n < 250; n++) {
      const secret = secretCipher(OLD).seal("acme", `token ${n}`);
      await createRecord(tx, "acme", "credential", { body: {}, secret, user_id: `user ${n}` });
      await auditLog(OLD)(tx, { tenant: "acme", action: "made", actor: "ann" });
    }
  });
  return db;
}

const given = { secret: NEW, previous: OLD, waitMs: 0, progress() {} };
const tokensIn = async ({ queries }) =>
  (await queries.selectFrom("records").select("secret").orderBy("position").execute()).map(({ secret }) =>
    secretCipher(NEW).open("acme", secret),
  );
const TOKENS = Array.from({ length: 250 }, (_, n) => `token ${n}`);

test.each(["Encrypting", "Signed 200"])(
  'a rotation that is cut off at "%s" is finished with the new secret alone, from a backup too',
  async (step) => {
    const db = await filled();
    const progress = (text: string) => {
      if (text.startsWith(step)) throw new Error("cut off");
    };
    await expect(rotateSecret(db, { ...given, progress })).rejects.toThrow("cut off");
    const [file, blobs, copy] = [join(tempDir(), "backup"), { embedded: false, dataFolder: tempDir() }, await open()];
    await writeBackup(db.queries, blobs, file, () => {});
    await restoreBackup(copy.queries, { file, secret: NEW, blobs, progress() {} });

    for (const each of [db, copy]) {
      const secrets = await InstalledSecrets.open(each.queries, { secret: NEW });
      expect((await verifyChain(each.queries, secrets, 1)).head.seq).toBe(250);
      expect(await rotateSecret(each, { ...given, previous: undefined })).toMatchObject({ rotated: true });
      expect(await verifyChain(each.queries, NEW, 1)).toEqual({ head: { seq: 251, hash: expect.any(String) } });
      expect(await tokensIn(each)).toEqual(TOKENS);
    }
  },
);

test("a rotation waits for a token that is being refreshed, and makes nothing sound that was not", async () => {
  const db = await filled();
  const run = (statement: string) => db.boss.getDb().executeSql(statement);
  await run(`update tenantry.records set claimed_until = now() + interval '1 hour' where id = (select max(id) from tenantry.records);
    update tenantry.tenants set model_key = 'damaged';
    select set_config('tenantry.erasing', 'on', true);
    update tenantry.audit_records set actor = 'mallory', seal = 'forged' where position = 7`);
  const waiting = async () =>
    (await db.queries.selectFrom("records").select("secret").execute()).filter(
      ({ secret }) => !secret.startsWith(markOf(NEW)),
    );
  let ended = false;
  const rotating = rotateSecret(db, given).finally(() => (ended = true));
  await until(async () => ended || (await waiting()).length === 1);
  expect([ended, (await waiting()).length]).toEqual([false, 1]);
  await run("update tenantry.records set claimed_until = null");
  expect(await rotating).toMatchObject({
    encrypted: 250,
    unreadable: ["tenants.model_key of acme"],
    unsound_records: 1,
  });
  expect(await tokensIn(db)).toEqual(TOKENS);
  expect((await verifyChain(db.queries, NEW, 1)).problem).toEqual({ seq: 7, reason: "altered" });
});

test("credentials and audit records that are written all through a rotation all hold", async () => {
  const first = await inProcess({ agents: {} });
  await first.close();
  const env = { TENANTRY_DATABASE_URL: first.databaseUrl, TENANTRY_SECRET: NEW, TENANTRY_PREVIOUS_SECRET: OLD };
  const { client } = await (await inProcess({ agents: {} }, env)).as({ tenant: "acme", roles: ["admin"] });
  const db = await open(first.databaseUrl);
  let [written, over] = [0, false];
  const write = async () => {
    const auth = { type: "static_bearer", mcp_server_url: "https://crm.example", token: "t" };
    for (; !over; written++)
      await client.beta.vaults.credentials.create(
        (await client.beta.vaults.create({ display_name: "v" })).id,
        { auth },
        { maxRetries: 0 },
      );
  };
  const writers = Promise.all([write(), write(), write()]);
  await until(() => written > 5);
  await rotateSecret(db, { ...given, waitMs: 2000 }).finally(() => (over = true));
  await writers;
  const stored = await db.queries.selectFrom("records").select("secret").where("kind", "=", "credential").execute();
  expect(stored.map(({ secret }) => JSON.parse(secretCipher(NEW).open("acme", secret)).token)).toEqual(
    Array(written).fill("t"),
  );
  expect((await verifyChain(db.queries, NEW, 1)).problem).toBeUndefined();
});
