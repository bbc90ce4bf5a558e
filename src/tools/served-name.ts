import { createHash } from "node:crypto";
import type { Tool } from "./tool.ts";

const MAX_NAME = 64;

/** A tool's name within its server. One that a provider would refuse gets a stand-in. */
export function servedName({ server, name }: Pick<Tool, "server" | "name">): string {
  const room = MAX_NAME - `mcp__${server}__`.length;
  if (name.length <= room && /^[\w-]+$/.test(name)) return name;
  return `${name.replace(/[^\w-]/g, "_").slice(0, room - 7)}_${createHash("sha256").update(name).digest("hex").slice(0, 6)}`;
}
