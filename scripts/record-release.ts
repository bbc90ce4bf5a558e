// Records what a release stores and offers, for test/released-*.test.ts. It needs what "npm run test:system" installs.
// Usage: npx jiti scripts/record-release.ts BUILT_CHECKOUT test/fixtures/released-COMMIT
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { toFile } from "@anthropic-ai/sdk";
import { addUser } from "../src/testing/client.ts";
import { scriptedModel } from "../src/testing/scripted-model.ts";
import { say, toTurn } from "../src/testing/turn.ts";
import { startChild } from "../test/support/child.ts";
import { compress, packFolder } from "../test/support/folder-archive.ts";
import { launchPostgres } from "../test/support/postgres.ts";
import { commandsIn, configKeysOf, exportsOf, helpOf, routesOf, variablesOf } from "../test/support/surface.ts";

const [release, out] = process.argv.slice(2).map((path) => resolve(path));
// Fails if the folder exists: what a release made is never made again.
mkdirSync(out);
const scratch = mkdtempSync(join(tmpdir(), "tenantry-release-"));
const cli = join(release, "dist/cli/main.js");
const operatorKey = "test-operator-key-0123456789abcdef0123456789";
const base = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: scratch, TENANTRY_OPERATOR_KEY: operatorKey };
const save = (name: string, value: object) => writeFileSync(join(out, name), `${JSON.stringify(value, null, 2)}\n`);

/** Leaves a session with an upload, workspace files and an output, parked on a refund, and stops the server. */
async function use(data: string, outputs: string, env: Record<string, string>) {
  const command = `mkdir notes; echo draft > notes/发票.txt; echo report > ${outputs}/report.txt; echo saved`;
  const model = await scriptedModel([
    { calls: [{ tool: "bash", input: { command } }] },
    "Saved.",
    { calls: [{ tool: "refund", input: { amount: 500 } }] },
  ]);
  const config = resolve("test/fixtures/released-files.config.mjs");
  const server = startChild([process.execPath, cli, "serve", "--config", config, "--data", data, "--port", "0"], {
    cwd: scratch,
    env: { ...base, ...env, TENANTRY_MODEL_URL: model.url, TENANTRY_MODEL_KEY: "scripted", TENANTRY_SPARES: "0" },
  });
  const [, url] = await server.waitFor(/listening on (\S+)\n/);
  const ann = await addUser({ url, operatorKey }, { tenant: "acme", user: "ann" });
  const max = await addUser({ url, operatorKey }, { tenant: "acme", user: "max", roles: ["manager", "admin"] });
  const upload = await ann.client.beta.files.upload({ file: await toFile(Buffer.from("receipt\n"), "receipt.txt") });
  const { id } = await ann.client.beta.sessions.create({
    agent: "support",
    environment_id: "default",
    resources: [{ type: "file", file_id: upload.id, mount_path: "/receipt.txt" }],
  });
  await say(ann.client, id, "Save the files");
  const { stopReason } = toTurn(await say(ann.client, id, "Refund it"));
  if (stopReason !== "requires_action") throw new Error(`The refund does not wait:\n${server.output()}`);
  const { head, records } = await max.client.get("/v1/audit/verify");
  const routes = await routesOf(url);
  await server.kill();
  await model.close();
  return { routes, made: { ann: ann.key, max: max.key, session: id, upload: upload.id, head, records } };
}

/** After a clean stop, a start reads only the log's first page and its last record. The rest would double the size. */
function blankOldLog(folder: string) {
  const PAGE = 8192;
  const checkpoint = readFileSync(join(folder, "global/pg_control")).readBigUInt64LE(32);
  const segment = (checkpoint >> 24n).toString(16).toUpperCase().padStart(8, "0");
  const name = readdirSync(join(folder, "pg_wal")).find((file) => file.endsWith(segment));
  const log = readFileSync(join(folder, "pg_wal", name));
  const offset = Number(checkpoint & 0xff_ffffn);
  writeFileSync(join(folder, "pg_wal", name), log.fill(0, PAGE, Math.max(PAGE, offset - (offset % PAGE))));
}

const data = join(scratch, "embedded");
const embedded = await use(data, "../outputs", { SANDBOX: "none" });
blankOldLog(join(data, "database"));
writeFileSync(join(out, "data-folder.br"), packFolder(data));

const postgres = await launchPostgres();
const env = { TENANTRY_DATABASE_URL: postgres.url, TENANTRY_SECRET: "test-secret-0123456789abcdef0123456789" };
const shared = await use(join(scratch, "postgres"), "/mnt/session/outputs", { ...env, SANDBOX: "bubblewrap" });
const options = { env: { ...base, ...env }, cwd: scratch, encoding: "utf8", maxBuffer: 2 ** 26 } as const;
execFileSync(process.execPath, [cli, "backup", join(out, "backup")], options);
const dump = execFileSync("pg_dump", ["--inserts", "--no-owner", postgres.url], options);
// Without psql's own commands, any client can run it.
writeFileSync(join(out, "postgres.sql.br"), compress(dump.replace(/^\\(un)?restrict .*\n/gm, "")));
await postgres.close();

save("made.json", { embedded: embedded.made, postgres: shared.made });
save("surface.json", {
  exports: await exportsOf(release),
  config: await configKeysOf(release),
  commands: commandsIn(await helpOf(release)),
  variables: await variablesOf(release),
  routes: embedded.routes,
});
rmSync(scratch, { recursive: true });
