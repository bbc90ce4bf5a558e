import { parse } from "yaml";
import { Refusal } from "../db/refusal.ts";

export const SKILL_LIMITS = { files: 500, bytes: 30 * 2 ** 20 };
const MAX_DESCRIPTION = 1024;
const MAX_SKILL_FILE = 256 * 1024;
const MAX_HEADER = 8192;

export interface Skill {
  name: string;
  description: string;
  /** SKILL.md without its header. */
  body: string;
  /** The other files, by their paths from the skill's folder. */
  files: Map<string, Uint8Array>;
}

export const isSkillFile = (path: string): boolean => path.toLowerCase() === "skill.md";

/** Of a header, only the name and the description are kept: its other keys could run hooks or allow tools. */
export function readSkill(folderName: string, all: ReadonlyMap<string, Uint8Array>): Skill {
  const [, bytes] = [...all].find(([path]) => isSkillFile(path)) ?? [];
  if (!bytes) throw fault("is missing. Put one in the skill's folder.");
  if (bytes.length > MAX_SKILL_FILE)
    throw fault(`is over ${MAX_SKILL_FILE / 1024} KiB. Move its details to other files.`);
  const [, header, body = ""] =
    /^\s*---[ \t]*\n(.*?\n)?---[ \t]*(?:\n(.*))?$/s.exec(decode(bytes).replace(/\r\n?/g, "\n")) ?? [];
  if (header === undefined)
    throw fault('has no header. Start it with a line "---", then "name:" and "description:", then another "---".');
  if (header.length > MAX_HEADER) throw fault(`has a header of over ${MAX_HEADER} characters. Shorten it.`);

  const fields = new Map(
    Object.entries(parseHeader(header)).map(([key, value]) => [
      key.toLowerCase(),
      typeof value === "string" ? value.trim() : "",
    ]),
  );
  const [name, description] = [(fields.get("name") ?? folderName).toLowerCase(), fields.get("description")];
  if (!/^[a-z\d][a-z\d_-]{0,63}$/.test(name))
    throw fault(`has the name ${JSON.stringify(name)}. Use up to 64 letters from a to z, digits and hyphens.`);
  if (!description || description.length > MAX_DESCRIPTION)
    throw fault(`needs a description of 1 to ${MAX_DESCRIPTION} characters. Say there when to use the skill.`);
  return { name, description, body, files: new Map([...all].filter(([path]) => !isSkillFile(path))) };
}

function parseHeader(header: string): object {
  try {
    // The blank line stands for the "---", so that an error gives the line in the file.
    return parse(`\n${header}`, { schema: "failsafe", logLevel: "error" }) ?? {};
  } catch (error) {
    throw fault(
      `has a header that is not YAML: ${(error as Error).message.split("\n")[0]} Put quotes around a value that holds a colon or starts with a symbol.`,
    );
  }
}

function decode(bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw fault("is not UTF-8. Save it as UTF-8.");
  }
}

const fault = (text: string): Refusal => new Refusal("invalid", `SKILL.md ${text}`);
