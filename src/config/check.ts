import { dirname } from "node:path";
import type { z } from "zod";
import { ConfigError } from "./config-error.ts";
import { crossCheck } from "./cross-checks.ts";
import { describeIssue } from "./fields.ts";
import { unknownProvider } from "./providers.ts";
import { configSchema, type ParsedConfig } from "./schema.ts";

export type { CheckedAgent, CheckedTool } from "./schema.ts";

/** A config with its defaults applied, its schemas compiled and its durations in milliseconds. */
export interface CheckedConfig extends z.output<typeof configSchema> {
  /** What relative paths resolve against: the config file's folder, or else the working directory. */
  folder: string;
}

/** Where a loaded config keeps its file's path. A symbol is not a config key, and it survives a spread. */
export const CONFIG_FILE = Symbol.for("tenantry.configFile");

/** Throws a ConfigError that lists every mistake, each with its key and remedy. */
export function checkConfig(config: unknown): CheckedConfig {
  const file = (config as { [CONFIG_FILE]?: string } | null | undefined)?.[CONFIG_FILE];
  const result = configSchema.safeParse(config);
  const mistakes = result.success
    ? [...crossCheck(result.data), ...providerMistakes(result.data)]
    : result.error.issues.map(describeIssue);
  if (result.success && mistakes.length === 0) return { ...result.data, folder: file ? dirname(file) : process.cwd() };
  throw ConfigError.listing(file ?? "The config", mistakes);
}

function providerMistakes({ provider, providers }: ParsedConfig): string[] {
  const problem = provider !== undefined && unknownProvider(provider, providers);
  return problem ? [`provider ${problem}`] : [];
}
