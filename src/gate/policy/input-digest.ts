import { createHash } from "node:crypto";

/** Equal for values that differ only in the order of their keys. */
export function digestOf(value: unknown): string {
  const sorted = JSON.stringify(value, (_, inner: unknown) =>
    inner && typeof inner === "object" && !Array.isArray(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
      : inner,
  );
  return createHash("sha256").update(sorted).digest("hex");
}

/** Equal for calls that do the same thing, even in another session's workspace. */
export function inputDigest(
  { server, tool, input }: { server: string; tool: string; input: Record<string, unknown> },
  workspace: string,
): string {
  if (server !== "builtin") return digestOf(input);
  const { file_path: path } = input;
  return digestOf({
    ...input,
    // The model's own words about a command have no effect, and differ every time.
    ...(tool === "bash" && { description: undefined }),
    ...(typeof path === "string" &&
      path.startsWith(`${workspace}/`) && { file_path: path.slice(workspace.length + 1) }),
  });
}
