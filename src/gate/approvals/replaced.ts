import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import type { ApprovalRequest, Replaced } from "../../db/tables/approvals.ts";
import { pinned, raw, toBytes } from "../../workspace/pinned.ts";
import type { CallRequest } from "../call-request.ts";
import { type Root, targetOf } from "../policy/path-guard.ts";

export const MAX_REPLACED_BYTES = 200_000;

/** What a call of the built-in `write` would replace, so that its approver can be shown the change. It never rejects. */
export async function replacedBy(
  { server, tool, input }: Pick<CallRequest, "server" | "tool" | "input">,
  roots: readonly Root[],
): Promise<ApprovalRequest["replaces"]> {
  const { file_path } = input;
  if (server !== "builtin" || tool !== "write" || typeof file_path !== "string") return undefined;
  const found = await readTarget(input, roots).catch(
    ({ code }: NodeJS.ErrnoException): Replaced => ({ found: code === "ENOENT" ? "nothing" : "unreadable" }),
  );
  return { file_path, ...found };
}

async function readTarget(input: Record<string, unknown>, roots: readonly Root[]): Promise<Replaced> {
  const target = await targetOf("write", input, roots);
  if (!target?.root.real) return { found: "unreadable" };
  // The agent may have swapped a part of the path for a link since it was followed.
  return pinned(toBytes(target.root.real + target.path.slice(target.root.path.length)), async (name, { size }) => {
    const bytes = await buffer(createReadStream(raw(name), { end: MAX_REPLACED_BYTES }));
    const size_bytes = Math.max(bytes.length, Number(size));
    if (size_bytes > MAX_REPLACED_BYTES) return { found: "too_large", size_bytes };
    if (!isUtf8(bytes) || bytes.includes(0)) return { found: "binary", size_bytes };
    return { found: "text", size_bytes, text: bytes.toString() };
  });
}
