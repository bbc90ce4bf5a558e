import { statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, extname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { createJiti } from "jiti";
import { CONFIG_FILE, checkConfig } from "./check.ts";
import { ConfigError } from "./config-error.ts";
import type { Config } from "./define.ts";
import { explainLoadFault } from "./load-fault.ts";
import { transpileMapped } from "./source-places.ts";

/**
 * Runs a TypeScript or JavaScript config file and checks what it exports. Any failure is a ConfigError.
 * `transpiles` is told of each file that Node cannot run as it is.
 */
export async function loadConfig(file: string, transpiles?: (file: string) => void): Promise<Config> {
  const path = resolve(file);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    throw new ConfigError(`There is no config file at ${path}. Create it, or name another with --config FILE.`);
  }
  const exported = await importDefault(path, transpiles);
  if (typeof exported !== "object" || exported === null || Array.isArray(exported)) {
    const fault = exported === undefined ? "has no default export" : "has a default export that is not a config";
    throw new ConfigError(`${path} ${fault}. End it with: export default defineConfig({ agents: { ... } });`);
  }
  const config = { ...(exported as Config), [CONFIG_FILE]: path };
  checkConfig(config);
  return config;
}

async function importDefault(path: string, transpiles?: (file: string) => void): Promise<unknown> {
  // No disk cache: it falls back to the shared temp folder, where another account could plant code.
  const options = { fsCache: false, interopDefault: false };
  const { transform } = createJiti(path, { ...options, sourceMaps: true });
  const jiti = createJiti(path, {
    ...options,
    alias: aliases(path),
    // The `babel` of this instance would override the one that asks for a map.
    transform: ({ babel: _, ...file }) => {
      if (file.filename) transpiles?.(file.filename);
      return { code: transpileMapped(file, transform) };
    },
  });
  try {
    return await (await jiti.import<{ default?: unknown }>(path)).default;
  } catch (cause) {
    throw new ConfigError(`${path} could not be loaded. Correct this:\n${explainLoadFault(cause)}`, { cause });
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
