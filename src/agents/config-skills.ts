import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { ConfigError } from "../config/config-error.ts";
import { readSkill, SKILL_LIMITS, type Skill } from "./skill.ts";

/** Reads an agent's skills, from folders relative to `root`. Hidden files and folders, such as .git and .env, are left out. */
export function configSkills(agentId: string, root: string, folders: readonly string[]): Skill[] {
  const names = new Set<string>();
  return folders.map((given, index) => {
    const folder = resolve(root, given);
    try {
      const skill = readSkill(basename(folder), readFolder(folder));
      if (names.has(skill.name))
        throw new Error(`Another of this agent's skills is named "${skill.name}". Rename one.`);
      names.add(skill.name);
      return skill;
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      const cause =
        code === "ENOENT" || code === "ENOTDIR"
          ? "There is no such folder. Give the folder that holds SKILL.md."
          : message;
      throw new ConfigError(`agents.${agentId}.skills[${index}] (${folder}): ${cause}`);
    }
  });
}

function readFolder(folder: string): Map<string, Uint8Array> {
  const files = new Map<string, Uint8Array>();
  let bytes = 0;
  const read = (prefix: string): void => {
    for (const name of readdirSync(join(folder, prefix)).filter((entry) => !entry.startsWith("."))) {
      const stats = statSync(join(folder, prefix, name));
      bytes += stats.size;
      if (files.size >= SKILL_LIMITS.files || bytes > SKILL_LIMITS.bytes)
        throw new Error(`A skill may have ${SKILL_LIMITS.files} files, of ${SKILL_LIMITS.bytes / 2 ** 20} MiB in all.`);
      if (stats.isDirectory()) read(`${prefix}${name}/`);
      else if (stats.isFile()) files.set(prefix + name, readFileSync(join(folder, prefix, name)));
    }
  };
  read("");
  return files;
}
