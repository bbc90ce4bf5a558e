import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { devGuide } from "./guide.ts";
import { callLine, readableLog } from "./lines.ts";
import { claimForDev } from "./refusals.ts";
import { standInReply } from "./stand-in.ts";
import { Watched } from "./watched.ts";

const root = mkdtempSync(join(tmpdir(), "dev-"));
afterAll(() => rmSync(root, { recursive: true }));
const claim = (flags = {}, env = {}) =>
  claimForDev({ host: "127.0.0.1", role: "all", data: join(root, "data"), ...flags }, env);

test("only a loopback address is listened on", () => {
  for (const host of ["0.0.0.0", "::", "192.168.1.5", "127.example.com", "127.0.0.1.example.com"])
    expect(() => claim({ host })).toThrow(/loopback only, since it prints keys/);
  for (const host of ["127.0.0.1", "LocalHost", "::1"]) expect(() => claim({ host })).not.toThrow();
});

test("a database, a bucket or a data folder that may be a real deployment's is refused untouched", () => {
  const data = join(root, "real");
  expect(() => claim({ data }, { databaseUrl: "postgres://db" })).toThrow("Unset TENANTRY_DATABASE_URL");
  expect(() => claim({ data }, { s3: {} })).toThrow("Unset the TENANTRY_S3_* variables");
  expect(() => claim({ data, role: "worker" })).toThrow("Leave out --role");
  expect(existsSync(data)).toBe(false);
  mkdirSync(join(data, "database"), { recursive: true });
  for (const _ of [1, 2]) expect(() => claim({ data })).toThrow("did not make the data folder");
});

test("a save by rename, a deletion, a restoration and a skill's new file are changes, and an editor's hidden file is none", async () => {
  const [file, skill] = [join(root, "a.ts"), join(root, "skill")];
  writeFileSync(file, "1");
  mkdirSync(join(skill, "deep"), { recursive: true });
  const watched = new Watched();
  watched.file(file);
  watched.skill(skill);
  const changes = () => watched.changes(new AbortController().signal);

  writeFileSync(`${file}~`, "2");
  renameSync(`${file}~`, file);
  writeFileSync(join(skill, ".SKILL.md.swp"), "");
  expect(await changes()).toEqual([file]);
  rmSync(file);
  expect(await changes()).toEqual([file]);
  writeFileSync(file, "2");
  writeFileSync(join(skill, "deep/notes.md"), "");
  expect(await changes()).toEqual([file, skill]);
});

test("a call is one line, and nothing that is printed can drive the terminal", () => {
  const details = { verdict: "deny", rule: "rules[0]", reason: "No.\n12:00:00 Reloaded" };
  const entry = { action: "call.judged", tenant: "acme", actor: "ann", session_id: "s", tool: "t", details };
  expect(callLine({ ...entry, input: { a: 1 } })).toBe(
    's acme/ann t {"a":1} -> deny (rules[0]; No. 12:00:00 Reloaded)',
  );
  expect(callLine({ ...entry, input: "x".repeat(9999) }).length).toBeLessThan(300);
  expect(callLine({ ...entry, action: "key.created" })).toBeUndefined();

  const printed = vi.spyOn(console, "error").mockImplementation(() => {});
  readableLog.write(JSON.stringify({ level: 50, msg: "a tool threw", err: { stack: "Error: \x1b[2J\nforged" } }));
  expect(printed.mock.lastCall[0].slice(9)).toBe("error: a tool threw\n    Error: \\u001b[2J\n    forged");
  printed.mockRestore();
});

test("with no model key, a message that names a tool calls it, and any other is told why no model answers", () => {
  const reply = (prompt) => standInReply({ prompt, results: [], tools: ["mcp__app__lookup", "Skill"] });
  expect(reply(' Lookup {"order":\r\n"A-1"}\n')).toEqual({ calls: [{ tool: "lookup", input: { order: "A-1" } }] });
  expect(reply("lookup {order: 1}")).toContain("is not JSON");
  expect(reply("你好")).toMatch(/TENANTRY_MODEL_KEY is not set.*lookup, skill/s);
  expect(reply('refund {"amount": 5}')).toMatch(/^This session has no tool refund\..*lookup, skill/s);
});

test("the command that the guide suggests reaches this server, on any port", () => {
  const guide = (url) => devGuide({ url, banner: [], users: [], operatorKey: undefined, standIn: undefined });
  expect(guide("http://127.0.0.1:7400")).toContain("variable: npx tenantry tenants update");
  expect(guide("http://127.0.0.1:8080")).toContain("variable: TENANTRY_URL=http://127.0.0.1:8080 npx tenantry");
});
