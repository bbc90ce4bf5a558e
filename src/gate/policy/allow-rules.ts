// Allow rules in the CLI's syntax. In doubt there is no match, which only means that a person is asked.

import { posix } from "node:path";
import ignore from "ignore";
import { CLI_NAMES } from "../../config/builtins.ts";
import type { BuiltinName } from "../../config/define.ts";
import { coversTool, parseRule } from "../../config/permission-rule.ts";
import { hostOf, matchesHost, portOf } from "../../net/hosts.ts";
import { type Root, targetOf } from "./path-guard.ts";
import { plainCommands } from "./plain-commands.ts";

const FILE_TOOLS = ["read", "write", "edit", "glob", "grep"];

/** The rule, or for a list of commands the rules, that allow a call. */
export async function allowedBy(
  rules: readonly string[],
  { server, tool, input }: { server: string; tool: string; input: Record<string, unknown> },
  roots: readonly Root[],
): Promise<string | undefined> {
  const name = server === "builtin" ? CLI_NAMES[tool as BuiltinName] : `mcp__${server}__${tool}`;
  const candidates = rules.flatMap((text) => {
    const rule = parseRule(text);
    return rule && name && coversTool(rule.tool, name) ? [{ text, pattern: rule.pattern }] : [];
  });
  const firstMatch = (matches: (pattern: string) => boolean): string | undefined =>
    candidates.find(({ pattern }) => pattern === undefined || matches(pattern))?.text;

  const whole = firstMatch(() => false);
  if (whole || candidates.length === 0 || server !== "builtin") return whole;
  if (tool === "bash") {
    const matched = plainCommands(String(input.command))?.map((command) =>
      firstMatch((pattern) => matchesCommand(pattern, command)),
    );
    return matched?.every(Boolean) ? [...new Set(matched)].join(", ") : undefined;
  }
  if (tool === "web_fetch") {
    const url = new URL(String(input.url));
    return firstMatch(
      (pattern) => pattern.startsWith("domain:") && matchesHost([pattern.slice(7)], hostOf(url), portOf(url)),
    );
  }
  const target = FILE_TOOLS.includes(tool) && (await targetOf(tool, input, roots));
  if (!target || (tool === "glob" && String(input.pattern).trim().startsWith("/"))) return undefined;
  // A search reads all that lies below its folder, so a rule must cover any name there.
  const path = tool === "glob" || tool === "grep" ? `${target.path}/\u0001/\u0001` : target.path;
  return firstMatch((pattern) => matchesPath(pattern, path, roots[0]?.path ?? "/"));
}

/** `*` stands for any text. A closing ` *` or `:*` also matches the command with no arguments. */
export function matchesCommand(pattern: string, command: string): boolean {
  const open = /[ :]\*$/.test(pattern);
  const literals = (open ? pattern.slice(0, -2) : pattern)
    .split("*")
    .map((text) => text.replace(/[\\^$.|?+()[\]{}]/g, "\\$&"));
  return new RegExp(`^${literals.join(".*")}${open ? "( .*)?" : ""}$`).test(command);
}

/** A gitignore pattern, from the workspace or, after `//`, from the root of the file system. */
function matchesPath(pattern: string, path: string, workspace: string): boolean {
  const absolute = pattern.startsWith("//");
  const relative = posix.relative(absolute ? "/" : workspace, path);
  const rule = absolute ? pattern.slice(1) : pattern.replace(/^\.\//, "/");
  return ignore.isPathValid(relative) && ignore({ ignoreCase: false }).add(rule).ignores(relative);
}
