// scripts/record-release.ts had commit 0773439 make this data, against the scripted model. Never remake it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { brotliDecompressSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { verifyChain } from "../src/audit/read.ts";
import { restoreBackup } from "../src/db/backup/restore.ts";
import { writeBackup } from "../src/db/backup/write.ts";
import { connectPostgres } from "../src/db/postgres.ts";
import { getTenant } from "../src/tenants/tenants.ts";
import { runProgram } from "./support/command.ts";
import { filesHolding, tablesHolding } from "./support/everything-stored.ts";
import { unpackFolder } from "./support/folder-archive.ts";
import {
  addUser,
  cliCommand,
  connect,
  conversation,
  databases,
  decide,
  defer,
  eventsAfter,
  freshDatabase,
  obey,
  openSession,
  openShop,
  order,
  query,
  say,
  tempDir,
  toTurn,
  until,
} from "./support/index.ts";

const fixture = (name: string) => fileURLToPath(new URL(`fixtures/released-0773439/${name}`, import.meta.url));
const made = JSON.parse(readFileSync(fixture("made.json"), "utf8"));
const TENANTRY_SECRET = "test-secret-0123456789abcdef0123456789";

/** Each puts the release's data in place, and gives the server's options and what the release had made. */
const STORED = {
  async embedded() {
    const data = tempDir();
    unpackFolder(readFileSync(fixture("data-folder.br")), data);
    // Its secret is the one that the release kept in the folder.
    return [{ data, env: { TENANTRY_SECRET: undefined } }, made.embedded];
  },
  async postgres() {
    const databaseUrl = await freshDatabase();
    await query(databaseUrl, brotliDecompressSync(readFileSync(fixture("postgres.sql.br"))).toString());
    return [{ databaseUrl }, made.postgres];
  },
};

async function restored(database, file: string) {
  const [data, databaseUrl] = [tempDir(), database === "postgres" ? await freshDatabase() : undefined];
  const env = { TENANTRY_SECRET, TENANTRY_DATABASE_URL: databaseUrl };
  expect(await runProgram([...cliCommand, "restore", file, "--data", data], { env })).toMatchObject({ code: 0 });
  return [{ data, databaseUrl }, made.postgres];
}

describe.each(databases)("on the %s database", (database) => {
  test.each([
    ["own data", STORED[database]],
    ["backup", () => restored(database, fixture("backup"))],
  ])("the release's %s goes on: its keys, parked approval, files, history and audit chain", async (_, open) => {
    const [options, { session, upload, head, records, ...keys }] = await open();
    const { server, model } = await openShop({ fixture: "released-files", script: obey, ...options });
    const [ann, max] = [connect(server.url, keys.ann), connect(server.url, keys.max)];
    const verify = () => max.get("/v1/audit/verify", { query: { head } });
    expect(await verify()).toMatchObject({ ok: true });

    const { files } = ann.beta;
    const [output] = (await files.list({ scope_id: session })).data.filter(({ filename }) => filename === "report.txt");
    expect(await (await files.download(output.id)).text()).toBe("report\n");
    expect(await (await files.download(upload)).text()).toBe("receipt\n");

    const { data: waiting } = await max.get("/v1/approvals?status=pending");
    expect(waiting).toMatchObject([{ session_id: session, tool: "refund", input: { amount: 500 } }]);
    expect(toTurn(await eventsAfter(ann, session, () => decide(max, waiting[0].id)))).toMatchObject({
      text: "Done.",
      stopReason: "end_turn",
    });

    // The session's folders are under /mnt/session in a sandbox, and above the workspace without one.
    const command = "cat notes/发票.txt {/mnt/session,../..}/uploads/* {/mnt/session,..}/outputs/* 2>/dev/null; true";
    const read = order(["bash", { command }]).content[0].text;
    expect(toTurn(await say(ann, session, read)).stopReason).toBe("end_turn");
    expect(conversation(model.requests.at(-1))).toEqual([
      ...["user: Save the files", "call: Bash", "result: saved", "assistant: Saved."],
      ...["user: Refund it", "call: refund", "result: Refunded 500", "assistant: Done."],
      ...[`user: ${read}`, "call: Bash", "result: draft\nreceipt\nreport"],
    ]);
    const after = await verify();
    expect(after.ok).toBe(true);
    expect(after.records).toBeGreaterThan(records);

    const config = fileURLToPath(new URL("fixtures/released-files.config.mjs", import.meta.url));
    const replay = [...cliCommand, "policy", "replay", "--config", config, "--since", "2020-01-01", "--json"];
    const { out } = await runProgram(replay, { env: { TENANTRY_URL: server.url, TENANTRY_KEY: keys.max } });
    expect(JSON.parse(out)).toMatchObject({ calls: 3, changed: 0, skipped: 0 });
  });

  test("the release's user is erased though the server is killed halfway, and its chain holds, in a backup too", async () => {
    const [options, { session, head, ...keys }] = await STORED[database]();
    const data = options.data ?? tempDir();
    const { server } = await openShop({ fixture: "erasing", script: obey, ...options, data });
    const email = "ann.private@example.org";
    const ann = await openSession(connect(server.url, keys.ann), "doomed");
    await ann.post(order(["bash", { command: `echo ${email} > me` }], ["fatal", { email }]));
    await ann.nth("agent.mcp_tool_use");
    await until(() => filesHolding(data, email).some((file) => file.endsWith("/me")));
    // The second was typed under that release.
    const words = [email, "Save the files"];
    const run = (statement: string) => query(options.databaseUrl, statement);
    const stored = async () => [
      ...filesHolding(data, ...words),
      ...(database === "postgres" ? await tablesHolding(run, ...words, ",ann,", '"ann"') : []),
    ];

    const path = "/v1/tenants/acme/users/ann";
    const operator = () => connect(server.url, server.operatorKey);
    await expect(operator().delete(path)).rejects.toThrow("Connection");
    await server.kill("SIGKILL");
    expect(await stored()).not.toEqual([]);
    await server.restart();
    const held = await until(() =>
      operator()
        .get(`${path}/export`)
        .catch(() => undefined),
    );
    expect(held).toMatchObject({ erasures: [{ status: "done" }], sessions: [], uploads: [], audit: [] });
    expect(await stored()).toEqual([]);

    const { client: admin } = await addUser(server, { tenant: "acme", user: "auditor", roles: ["admin"] });
    expect(await admin.get("/v1/audit/verify", { query: { head } })).toMatchObject({ ok: true });
    const { data: old } = await admin.get("/v1/audit", { query: { session_id: session } });
    expect(new Set(old.map(({ actor, input }) => `${actor} ${input}`))).toEqual(
      new Set([`${held.erasures[0].id} null`]),
    );
    expect((await admin.get("/v1/audit?tool=fatal&action=call.finished")).data).toMatchObject([{ outcome: "unknown" }]);
    if (database !== "postgres") return;

    const [file, blobs] = [join(tempDir(), "backup"), { embedded: false, dataFolder: data }];
    const [from, to] = [options.databaseUrl, await freshDatabase()].map((url) => connectPostgres(url, console.error));
    for (const { close } of [from, to]) defer(close);
    await writeBackup(from.queries, blobs, file, () => {});
    await restoreBackup(to.queries, { file, secret: TENANTRY_SECRET, blobs, progress() {} });
    const { position: chain } = await getTenant(to.queries, "acme");
    const { head: end, problem } = await verifyChain(to.queries, TENANTRY_SECRET, chain);
    expect([`${end.seq}:${end.hash}`, problem]).toEqual([(await admin.get("/v1/audit/verify")).head, undefined]);
  });
});
