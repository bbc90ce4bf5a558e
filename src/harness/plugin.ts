import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Skill } from "../agents/skill.ts";

export const PLUGIN = "skills";

/**
 * The CLI reads any file that a skill mentions as "@path", without a hook (see test/slow/skills.test.ts). A mention starts a
 * word, or follows a placeholder that may be replaced by nothing. A backslash before it is Markdown's own escape.
 */
const MENTION = /(?<=^|[^!-~]|\$[!-~]{0,100})@/g;

/** Writes skills as a plugin that holds nothing else, so that none can bring hooks, servers, agents or permissions. */
export async function writePlugin(
  folder: string,
  skills: readonly Skill[],
  handOver: (path: string) => Promise<void>,
): Promise<void> {
  const files = new Map<string, string | Uint8Array>([
    [".claude-plugin/plugin.json", JSON.stringify({ name: PLUGIN })],
  ]);
  for (const { name, description, body, files: others } of skills) {
    // The CLI ends a header at the first "---", wherever that is.
    const quoted = JSON.stringify(description).replaceAll("---", "-\\u002d-");
    files.set(
      `skills/${name}/SKILL.md`,
      `---\nname: ${name}\ndescription: ${quoted}\n---\n${body.replace(MENTION, "\\@")}`,
    );
    for (const [path, content] of others) files.set(`skills/${name}/${path}`, content);
  }
  for (const [path, content] of files) {
    const file = join(folder, path);
    await mkdir(dirname(file), { recursive: true });
    // An upload carries no mode, and a skill's scripts must run.
    await writeFile(file, content, { mode: 0o755 });
    for (let made = file; made.startsWith(folder); made = dirname(made)) await handOver(made);
  }
}
