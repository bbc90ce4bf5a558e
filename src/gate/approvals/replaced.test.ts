import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { tempDir } from "../../../test/support/temp-dir.ts";
import { MAX_REPLACED_BYTES, replacedBy } from "./replaced.ts";

let real: string;
beforeAll(() => {
  const host = realpathSync(tempDir());
  real = join(host, "workspace");
  mkdirSync(join(real, "folder"), { recursive: true });
  const files = { "../secret": "The host's", "отчёт.txt": "old\n", latin: Buffer.from("é", "latin1"), nul: "a\0" };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(real, name), content);
  writeFileSync(join(real, "full"), "x".repeat(MAX_REPLACED_BYTES));
  writeFileSync(join(real, "large"), "x".repeat(MAX_REPLACED_BYTES + 9));
  symlinkSync("/workspace/отчёт.txt", join(real, "inward"));
  symlinkSync(join(host, "secret"), join(real, "outward"));
  execFileSync("mkfifo", [join(real, "pipe")]);
});

const before = (file_path: string, server = "builtin"): ReturnType<typeof replacedBy> =>
  replacedBy({ server, tool: "write", input: { file_path } }, [{ path: "/workspace", real, writable: true }]);

test.each([
  ["/workspace/отчёт.txt", { found: "text", size_bytes: 4, text: "old\n" }],
  ["inward", { found: "text", size_bytes: 4, text: "old\n" }],
  ["full", { found: "text", size_bytes: MAX_REPLACED_BYTES, text: expect.any(String) }],
  ["large", { found: "too_large", size_bytes: MAX_REPLACED_BYTES + 9 }],
  ["latin", { found: "binary", size_bytes: 1 }],
  ["nul", { found: "binary", size_bytes: 2 }],
  ["new/file", { found: "nothing" }],
  ...["outward", "../secret", "pipe", "folder"].map((path): [string, object] => [path, { found: "unreadable" }]),
])("a write to %s would replace %j", async (file_path, found) => {
  expect(await before(file_path)).toEqual({ file_path, ...found });
});

test("no file is read for a tool of the config that is named write", async () => {
  expect(await before("отчёт.txt", "app")).toBeUndefined();
});
