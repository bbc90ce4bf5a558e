// scripts/record-release.ts had commit 0773439 make this data, against the scripted model. Never remake it.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { brotliDecompressSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { runProgram } from "./support/command.ts";
import { unpackFolder } from "./support/folder-archive.ts";
import {
  cliCommand,
  connect,
  conversation,
  databases,
  decide,
  eventsAfter,
  freshDatabase,
  obey,
  openShop,
  order,
  query,
  say,
  tempDir,
  toTurn,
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
  });
});
