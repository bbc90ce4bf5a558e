import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { auditLog } from "../../src/audit/audit.ts";
import { sealOf } from "../../src/audit/chain.ts";
import { secretCipher } from "../../src/db/cipher.ts";
import { openDatabase } from "../../src/db/open-database.ts";
import { InstalledSecrets, readInstallation } from "../../src/db/rotation/installed-secrets.ts";
import { SEALED_COLUMNS } from "../../src/db/rotation/reencrypt.ts";
import { deriveKey, KEPT_PURPOSES, markOf, secretsOf, toolSecret } from "../../src/db/secret.ts";
import { rotateSecret } from "../../src/tenants/rotate-secret.ts";
import {
  connect,
  defer,
  inProcess,
  loopbackServer,
  obey,
  openRunner,
  order,
  query,
  say,
  tempDir,
  toTurn,
  until,
} from "../support/index.ts";
import { sdkServer } from "../support/mcp-server.ts";
import { columnsOpenedBy, NEW, OLD } from "../support/rotation.ts";

const OWNERS = ["acme", "own", "(operator)"];
const SEALED = SEALED_COLUMNS.map(({ table, column }) => `${table}.${column}`).sort();

test("a fleet moves to a new secret while it runs, loses nothing, and leaves the old one no power", async () => {
  const receiver = await loopbackServer((_, response) => response.end("refunded"));
  const crm = await sdkServer([{ name: "find", inputSchema: { type: "object" } }]);
  const refund = {
    description: "Refunds.",
    input: { type: "object" },
    url: receiver.url,
    allowances: [{ per: "user", max: 3 }],
  };
  const mcp = () => ({ crm: { url: crm.url, headers: { authorization: "Bearer for-crm" } } });
  const config = { agents: { support: { model: "claude-sonnet-5-6", tools: { refund }, mcp } } };
  const first = await inProcess(config);
  const { databaseUrl } = first;
  first.model.script(obey);
  const { client, key } = await first.as({ tenant: "acme", user: "ann", roles: ["admin"] });
  const operator = connect(first.url, first.operatorKey);
  await operator.post("/v1/tenants/acme", { body: { model_key: "acme-key" } });
  await operator.post("/v1/tenants", { body: { id: "own", provider: { type: "anthropic", key: "own-key" } } });
  const auth = { type: "static_bearer", mcp_server_url: "https://crm.example", token: "token" };
  await client.beta.vaults.credentials.create((await client.beta.vaults.create({ display_name: "v" })).id, { auth });
  await operator.beta.organization.webhooks.create({
    url: "https://hooks.example",
    enabled_events: ["deployment_run.failed"],
  });
  await first.as({ tenant: "acme", user: "bob" });
  await operator.delete("/v1/tenants/acme/users/bob");
  const session = await openRunner(client, "support");
  await session.run(["refund", {}]);
  const { head } = await client.get("/v1/audit/verify");
  const db = await openDatabase({ url: databaseUrl, dataFolder: tempDir(), report: console.error });
  defer(db.close);
  // An erasure holds its user's id only until it ends.
  await db.queries
    .updateTable("erasures")
    .set({ sealed_user: secretCipher(OLD).seal("acme", "bob") })
    .execute();
  expect(await columnsOpenedBy(databaseUrl, OLD, OWNERS)).toEqual(SEALED);

  const rotate = (waitMs = 0) => rotateSecret(db, { secret: NEW, previous: OLD, waitMs, progress() {} });
  const both = { TENANTRY_DATABASE_URL: databaseUrl, TENANTRY_SECRET: NEW, TENANTRY_PREVIOUS_SECRET: OLD };
  await expect(rotate(1000)).rejects.toThrow(`lack the new secret: pid ${process.pid} on`);
  await first.close();
  const second = await inProcess(config, both);
  second.model.script(obey);
  const ann = connect(second.url, key);
  const refunds = async (id = session.id) => toTurn(await say(ann, id, order(["refund", {}]).content[0].text)).calls[0];
  const signers = () =>
    [OLD, NEW].filter((secret) => {
      const { body, headers } = receiver.requests.at(-1);
      try {
        return new Webhook(toolSecret(secret)[0]).verify(body, headers);
      } catch {
        return false;
      }
    });
  await refunds();
  expect(signers()).toEqual([OLD, NEW]);
  expect(await connect(second.url, second.operatorKey).get("/v1/signing-secret")).toEqual({
    signing_secret: toolSecret(NEW)[0],
  });
  expect(await columnsOpenedBy(databaseUrl, NEW, OWNERS)).toEqual([]);

  expect(await rotate()).toMatchObject({ rotated: true, unreadable: [], unsound_records: 0 });
  expect(await rotate()).toMatchObject({ rotated: false });
  expect(await columnsOpenedBy(databaseUrl, OLD, OWNERS)).toEqual([]);
  expect(await columnsOpenedBy(databaseUrl, NEW, OWNERS)).toEqual(SEALED);
  const verify = () => ann.get("/v1/audit/verify", { query: { head } });
  expect(await verify()).toMatchObject({ ok: true });
  expect((await ann.get("/v1/audit?action=secret.rotated")).data).toMatchObject([{ actor: "operator", rotation: 1 }]);

  // A fork has no process yet, so it decrypts its MCP server afresh. The allowance has counted all along.
  const fork = await ann.post(`/v1/sessions/${session.id}/fork`);
  expect(await refunds(fork.id)).toMatchObject({ result: "refunded" });
  expect(signers()).toEqual([NEW]);
  expect(crm.requests.at(-1).headers.authorization).toBe("Bearer for-crm");
  expect(await refunds()).toMatchObject({ isError: true });
  const alone = await InstalledSecrets.open(db.queries, { secret: NEW });
  expect(KEPT_PURPOSES.map((use) => deriveKey(alone, use))).toEqual(KEPT_PURPOSES.map((use) => deriveKey(OLD, use)));

  await expect(InstalledSecrets.open(db.queries, { secret: OLD })).rejects.toThrow("was retired");
  await expect(InstalledSecrets.open(db.queries, { secret: OLD, previous: NEW })).rejects.toThrow("was retired");
  const entry = { tenant: "acme", action: "late", actor: "ann" };
  await expect(db.transaction((tx) => auditLog(OLD)(tx, entry))).rejects.toThrow("has been rotated");
  const stale = secretCipher(OLD).seal("acme", "late");
  for (const { table, column, key } of SEALED_COLUMNS) {
    const write = `update tenantry.${table} set ${column} = '${key ? JSON.stringify({ [key]: stale }) : stale}'`;
    await expect(query(databaseUrl, write)).rejects.toThrow("has been rotated");
  }

  // Whoever has the old secret and can write to the database can copy the mark, but not the signature.
  await until(async () => (await ann.beta.sessions.retrieve(session.id)).status === "idle");
  const { records } = await verify();
  await db.transaction((tx) => auditLog({ ...secretsOf(OLD), mark: markOf(NEW) })(tx, entry));
  expect((await verify()).problem).toEqual({ seq: records + 1, reason: "altered" });
  const oldest = await db.queries
    .selectFrom("audit_records")
    .selectAll()
    .where("tenant_id", "=", "acme")
    .orderBy("position")
    .executeTakeFirst();
  const seal = sealOf(deriveKey(OLD, "audit"), "", { ...oldest, actor: "mallory" });
  await query(
    databaseUrl,
    `set tenantry.erasing = on; update tenantry.audit_records set actor = 'mallory', seal = '${seal}' where hash = '${oldest.hash}'`,
  );
  expect((await verify()).problem).toEqual({ seq: 1, reason: "altered" });

  // Nor can they pass off a value whose text they know as a secret that is still accepted.
  const { kept_keys } = await readInstallation(db.queries);
  for (const previous_secret of [kept_keys, secretCipher(NEW).seal("", OLD)]) {
    await db.queries.updateTable("installation").set({ previous_secret }).execute();
    await expect(InstalledSecrets.open(db.queries, { secret: NEW })).rejects.toThrow("cannot be decrypted");
  }
});
