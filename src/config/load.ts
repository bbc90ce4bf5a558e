import { statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, extname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { createJiti } from "jiti";
import { CONFIG_FILE, checkConfig } from "./check.ts";
import { ConfigError } from "./config-error.ts";
import type { Config } from "./define.ts";

/** Runs a TypeScript or JavaScript config file and checks what it exports. Any failure is a ConfigError. */
export async function loadConfig(file: string): Promise<Config> {
  const path = resolve(file);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    throw new ConfigError(`There is no config file at ${path}. Create it, or name another with --config FILE.`);
  }
  const exported = await importDefault(path);
  if (typeof exported !== "object" || exported === null || Array.isArray(exported)) {
    const fault = exported === undefined ? "has no default export" : "has a default export that is not a config";
    throw new ConfigError(`${path} ${fault}. End it with: export default defineConfig({ agents: { ... } });`);
  }
  const config = { ...(exported as Config), [CONFIG_FILE]: path };
  checkConfig(config);
  return config;
}

async function importDefault(path: string): Promise<unknown> {
  // No disk cache: it falls back to the shared temp folder, where another account could plant code.
  const jiti = createJiti(path, { alias: aliases(path), fsCache: false, interopDefault: false });
  try {
    return await (await jiti.import<{ default?: unknown }>(path)).default;
  } catch (cause) {
    throw new ConfigError(`${path} could not be loaded. Correct this and start again:\n${explain(cause)}`, { cause });
  }
}

/** Lets a config file work in a folder where nothing is installed. The user's own zod wins over ours. */
function aliases(path: string): Record<string, string> {
  const entry = (name: string): string =>
    resolve(fileURLToPath(import.meta.url), "../..", name + extname(import.meta.url));
  const hasZod = createJiti(path, { fsCache: false }).esmResolve("zod", { try: true }) !== undefined;
  return {
    "tenantry/testing": entry("testing/index"),
    "tenantry/session-store": entry("session-store"),
    tenantry: entry("index"),
    ...(hasZod ? {} : { zod: dirname(createRequire(import.meta.url).resolve("zod/package.json")) }),
  };
}

/** The message, and the line that threw if it is the user's own. */
function explain(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const frame = error.stack?.split("\n").find((line) => /^\s+at /.test(line));
  return frame && !/node_modules|node:/.test(frame) ? `${error.message}\n${frame}` : error.message;
}
