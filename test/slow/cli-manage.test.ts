import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { commandAs, runProgram } from "../support/command.ts";
import { callText, openDesk } from "../support/desk.ts";
import { cliCommand, query, tempDir } from "../support/index.ts";

let desk, operator, ada, alice;
beforeAll(async () => {
  desk = await openDesk();
  [operator, ada, alice] = [desk.operatorKey, desk.ada.key, desk.alice.key].map((key) => commandAs(desk.url, key));
});

const json = async (outcome) => JSON.parse((await outcome).out);

test("the operator makes a tenant and a key, changes one setting without losing the others, and deletes it", async () => {
  expect(
    (await operator("tenants create initech --name 株式会社 --var a=1 --usd-per-month 50 --concurrent-turns 2")).code,
  ).toBe(0);
  expect(
    await json(
      operator("tenants update initech --var b=x=y --concurrent-turns NONE --model-key-stdin --json", "own-key\n"),
    ),
  ).toMatchObject({
    vars: { a: "1", b: "x=y" },
    limits: { usd_per_month: 50 },
    has_model_key: true,
  });
  expect((await operator("tenants")).out).toMatch(/^ID {7}NAME {6}USD\/MONTH.*\ninitech {2}株式会社 {2}50 /);

  const peter = commandAs(
    desk.url,
    (await operator("keys create initech peter --role a,b --role Admin --label desk")).out,
  );
  expect(await peter("sessions")).toEqual({ code: 0, out: "", err: "There are no such sessions.\n" });
  expect((await peter("tenants")).code).toBe(4);
  const listed = await operator("keys list initech --json");
  const [key] = JSON.parse(listed.out);
  expect(key).toMatchObject({ roles: ["a", "b", "Admin"], label: "desk" });
  expect(listed.err).toMatch(/^Warning for key_.*"Admin".*Did you mean "admin"\?\n$/);
  expect((await operator("audit verify --tenant initech")).out).toContain("All 3 records are intact");
  expect((await operator("usage --budget")).out).toMatch(/\ninitech +\S+ +50 +0\.0000 +50\.0000 +0\n/);
  await operator(`keys revoke initech ${key.id}`);
  expect((await peter("sessions")).code).toBe(4);

  expect(await operator("tenants delete initech")).toMatchObject({ code: 2, err: expect.stringContaining("--yes") });
  await operator("tenants delete initech --yes");
  expect((await json(operator("tenants list --json"))).map(({ id }) => id)).toEqual(["acme"]);
});

test("sessions are listed, shown, forked, archived and deleted, and their use is added up", async () => {
  const session = await desk.alice.session("support");
  await session.send(callText("pay", { order: "A-1", amount: 5 }));
  expect((await ada("sessions list --agent support --status idle --outcome failed answered")).out).toMatch(
    new RegExp(`${session.id} +alice +support +idle +answered`),
  );
  expect((await alice(`sessions show ${session.id}`)).out).toMatch(
    /^alice: .*\n {2}→ pay .*\n {2}← Paid 5 on A-1\nagent: Done\.\n$/,
  );
  const fork = (await alice(`sessions fork ${session.id}`)).out.trim();
  expect((await json(alice(`sessions archive ${fork} --json`))).archived_at).toBeTruthy();
  expect((await alice(`sessions delete ${fork}`)).code).toBe(0);
  expect((await alice(`sessions show ${fork}`)).code).toBe(1);
  expect((await ada("usage --group-by User,model")).out).toMatch(
    /^USER +MODEL +REQUESTS.*\nalice +claude-sonnet-5-6 +2 /,
  );
  expect(await json(operator("usage --until 2020-01-01 --json"))).toEqual([]);
});

test("an audit export has every record and no formula, and verify exits with 1 once a record is altered", async () => {
  const session = await (await desk.as({ tenant: "acme", user: "=cmd|calc" })).session("support");
  await session.send(
    JSON.stringify(Array.from({ length: 40 }, (_, amount) => ({ tool: "pay", input: { order: "A-1", amount } }))),
  );
  const { records, head } = await json(ada("audit verify --json"));
  expect(records).toBeGreaterThan(100);
  const { out } = await ada("audit list --csv");
  expect(out.split("\r\n")).toHaveLength(records + 2);
  expect(out).toContain(`,"'=cmd|calc",`);
  expect(await json(ada(`audit list --session ${session.id} --action call.finished --json`))).toHaveLength(40);

  expect((await ada(`audit verify --head ${head}`)).code).toBe(0);
  await query(
    desk.databaseUrl,
    "set session_replication_role = replica; delete from tenantry.audit_records where tenant_id = 'acme' and position = 3",
  );
  expect(await ada("audit verify")).toMatchObject({ code: 1, out: "Record 3 is missing.\n" });
});

test.each([
  "sesions",
  "sessions lst",
  "sessions list --limit 1,000",
  "audit list --since yesterday",
  "audit list --since 2026-02-31",
  "usage --csv --json",
  "tenants update acme --usd-per-month 0.10000000000000000001",
])("%s exits with 2 and points to the help", async (line) => {
  expect(await ada(line)).toMatchObject({ code: 2, out: "", err: expect.stringContaining("--help") });
});

test("a user stores a token as an editor saved it, lists it without its secret, and removes it", async () => {
  const { id } = await json(alice("credentials add https://api.example --json", "\ufeffmy-own-token\r\n"));
  expect((await alice("credentials")).out).toMatch(/^ID .*\nvcrd_\w+ +https:\/\/api.example +static_bearer /);
  expect((await alice(`credentials remove ${id}`)).out).toBe(`Removed ${id}.\n`);
});

test("init keeps what a project has, and overwrites nothing", async () => {
  const cwd = tempDir();
  const init = () => runProgram([...cliCommand, "init"], { cwd });
  writeFileSync(join(cwd, "package.json"), '\ufeff{"name": "mine", "scripts": {"test": "mine"}}');
  expect((await init()).code).toBe(0);
  expect(JSON.parse(readFileSync(join(cwd, "package.json"), "utf8"))).toMatchObject({
    name: "mine",
    scripts: { test: "mine" },
  });
  writeFileSync(join(cwd, "tenantry.config.ts"), "edited");
  expect(await init()).toMatchObject({ code: 1, err: expect.stringContaining("already exists") });
  expect(readFileSync(join(cwd, "tenantry.config.ts"), "utf8")).toBe("edited");
});
