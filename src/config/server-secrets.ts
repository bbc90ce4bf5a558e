import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";

/** A secret kept in the data folder, made on first use. The folder must be locked. */
export async function keptSecret(dataFolder: string, name: "operator-key" | "secret"): Promise<string> {
  const file = join(dataFolder, name);
  if (!existsSync(file)) {
    await writeFile(`${file}.new`, `${randomBytes(32).toString("hex")}\n`, { mode: 0o600, flush: true });
    await rename(`${file}.new`, file);
  }
  const secret = (await readFile(file, "utf8")).trim();
  if (secret.length < 32) throw new Error(`${file} holds fewer than 32 characters. Restore it from a backup.`);
  return secret;
}
