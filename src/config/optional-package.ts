import { ConfigError } from "./config-error.ts";

/** Loads a package that only some configs need. `key` is the part of the config that does. */
export async function optionalPackage<Module>(key: string, name: string, load: () => Promise<Module>): Promise<Module> {
  try {
    return await load();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new ConfigError(`${key} needs the package ${name}. Install it with: npm install ${name}`);
  }
}
