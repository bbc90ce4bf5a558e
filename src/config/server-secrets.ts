// The secrets that a server keeps in its data folder when it is given none. The folder must be locked.
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "./environment.ts";

/** Is there from the start of a rotation to its end. */
const PREVIOUS = "secret.previous";

/** Made on first use. */
export async function keptSecret(dataFolder: string, name: "operator-key" | "secret"): Promise<string> {
  const file = join(dataFolder, name);
  if (!existsSync(file)) await write(file);
  return read(file);
}

/** The server's secret and the one that it is replacing, from the environment or else from the folder. */
export async function givenSecrets(
  env: Pick<Environment, "secret" | "previousSecret">,
  dataFolder: string,
): Promise<{ secret: string; previous: string | undefined }> {
  if (env.secret) return { secret: env.secret, previous: env.previousSecret };
  const previous = join(dataFolder, PREVIOUS);
  return {
    secret: await keptSecret(dataFolder, "secret"),
    previous: existsSync(previous) ? await read(previous) : env.previousSecret,
  };
}

/** Makes a new secret and keeps the old one beside it, unless that has been done. */
export async function replaceKeptSecret(dataFolder: string): Promise<void> {
  const [file, previous] = [join(dataFolder, "secret"), join(dataFolder, PREVIOUS)];
  const secret = await read(file);
  if (!existsSync(previous)) await write(previous, secret);
  if (secret === (await read(previous))) await write(file);
}

/** Moves the old secret to a file that no server reads, and gives its path. It may be all that opens an earlier backup. */
export async function retireKeptSecret(dataFolder: string): Promise<string> {
  const retired = join(dataFolder, `secret.retired-${new Date().toISOString().replace(/[-:.]/g, "")}`);
  await rename(join(dataFolder, PREVIOUS), retired);
  return retired;
}

async function write(file: string, secret = randomBytes(32).toString("hex")): Promise<void> {
  await writeFile(`${file}.new`, `${secret}\n`, { mode: 0o600, flush: true });
  await rename(`${file}.new`, file);
}

async function read(file: string): Promise<string> {
  const secret = (await readFile(file, "utf8")).trim();
  if (secret.length < 32) throw new Error(`${file} holds fewer than 32 characters. Restore it from a backup.`);
  return secret;
}
