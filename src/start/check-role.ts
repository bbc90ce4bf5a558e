import type { CheckedConfig } from "../config/check.ts";
import { ConfigError } from "../config/config-error.ts";
import type { Environment } from "../config/environment.ts";
import { noDefaultProvider } from "../config/providers.ts";

/** Refuses an environment that lacks what the role needs. */
export function checkRole(role: string, env: Environment, { provider, providers }: CheckedConfig): void {
  const mistakes = [
    !["all", "gateway", "worker"].includes(role) && `The role "${role}" is unknown. Use all, gateway or worker.`,
    role !== "gateway" && !env.modelKey && provider === undefined && noDefaultProvider(providers),
    role !== "all" &&
      !env.databaseUrl &&
      `The role "${role}" needs a database that other processes can share. Set TENANTRY_DATABASE_URL, or use the role "all".`,
    ...Object.entries({ TENANTRY_OPERATOR_KEY: env.operatorKey, TENANTRY_SECRET: env.secret }).map(
      ([name, value]) =>
        env.databaseUrl &&
        !value &&
        `${name} is not set, and with PostgreSQL it must be. Make one with: openssl rand -hex 32`,
    ),
  ].filter((mistake) => typeof mistake === "string");
  if (mistakes.length > 0) throw ConfigError.listing("The environment", mistakes);
}
