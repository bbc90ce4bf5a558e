import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { defer } from "../../../test/support/cleanup.ts";
import { tempDir } from "../../../test/support/temp-dir.ts";
import { guardPaths } from "./path-guard.ts";

let roots;
beforeAll(async () => {
  const workspace = tempDir();
  roots = [
    { path: "/workspace", real: workspace, writable: true },
    { path: "/mnt/uploads", real: tempDir(), writable: false },
  ];
  mkdirSync(join(workspace, "a/b"), { recursive: true });
  const links = {
    deep: "a/b",
    top: "/workspace",
    uploads: "/mnt/uploads",
    out: "/etc",
    loop: "loop",
    "\u00e9": "/etc",
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(workspace, name));
  const socket = createServer().listen(join(workspace, "socket"));
  await once(socket, "listening");
  defer(() => socket.close());
});

test.each([
  ["read", { file_path: "a/b/../file" }],
  ["read", { file_path: "/mnt/uploads/file" }],
  ["read", { file_path: "uploads/file" }],
  ["write", { file_path: "new/folder/发票.txt" }],
  ["write", { file_path: "deep/file" }],
  ["grep", { pattern: "../" }],
  ["glob", { pattern: "app/*...slug*" }],
  ["glob", { pattern: "/workspace/a/**" }],
  ["bash", { command: "cat /etc/passwd" }],
])("%s of %j is let through", async (tool, input) => {
  expect(await guardPaths(tool, input, roots)).toBeUndefined();
});

test.each([
  ["an absolute path", "read", { file_path: "/etc/passwd" }],
  ["a path that climbs out", "read", { file_path: "../etc/passwd" }],
  ["a folder whose name starts like a root's", "read", { file_path: "/workspace2/file" }],
  ["the folder above a root", "grep", { path: "/mnt" }],
  ["a link that leads out", "write", { file_path: "out/new" }],
  ["a link that leads to itself", "read", { file_path: "loop" }],
  ["a path that leaves only if its link is followed first", "read", { file_path: "top/../file" }],
  ["a path that leaves only if its dots are cancelled first", "read", { file_path: "deep/../../file" }],
  ["a path that leaves once its accent is normalized", "read", { file_path: "e\u0301/passwd" }],
  ["a path that would be trimmed", "read", { file_path: " /etc/passwd" }],
  ["the home folder", "read", { file_path: "~/file" }],
  ["a NUL", "read", { file_path: "a\0b" }],
  ["a path that is no text", "read", { file_path: ["a"] }],
  ["a socket", "read", { file_path: "socket" }],
  ["a pattern that climbs out", "glob", { pattern: "{a,..}/*" }],
  ["an absolute pattern", "glob", { pattern: "/etc/*" }],
  ["a search's filter that climbs out", "grep", { glob: "../*" }],
])("%s is refused, with the folders that can be reached", async (_, tool, input) => {
  expect(await guardPaths(tool, input, roots)).toContain("only ordinary files and folders in /workspace, /mnt/uploads");
});

test.each([
  ["write", "/mnt/uploads/file"],
  ["edit", "uploads/file"],
])("%s of %s is refused as read-only", async (tool, file_path) => {
  expect(await guardPaths(tool, { file_path }, roots)).toBe("Not run: /mnt/uploads is read-only.");
});
