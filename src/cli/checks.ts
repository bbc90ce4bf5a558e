// What `tenantry doctor` checks. No check changes anything, and only the live ones cost money.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { sql } from "kysely";
import { modelsOf } from "../agents/agent.ts";
import { configAgents } from "../agents/config-agents.ts";
import { type CheckedConfig, checkConfig } from "../config/check.ts";
import { type Environment, readEnvironment } from "../config/environment.ts";
import { loadConfig } from "../config/load.ts";
import { connectPostgres } from "../db/postgres.ts";
import { describeFetchError } from "../net/guard.ts";
import { objectionsTo } from "../sandbox/check-agents.ts";
import { detectSandbox, type Sandbox } from "../sandbox/sandbox.ts";

export interface Check {
  name: string;
  status: "ok" | "warning" | "failed";
  detail: string;
}

export type Finding = [status: Check["status"], detail: string];

const MODEL_PATIENCE_MS = 15_000;
/** The CLI reads these whatever it is told. */
const MANAGED_FOLDERS = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"];

export async function* runChecks(configFile: string, data: string, live: boolean): AsyncGenerator<Check> {
  let config: CheckedConfig | undefined;
  let env: Environment | undefined;
  let sandbox: Sandbox | undefined;
  const checks: Record<string, () => Promise<Finding>> = {
    async config() {
      config = checkConfig(await loadConfig(configFile));
      return ["ok", `agents: ${Object.keys(config.agents).join(", ")}`];
    },
    async environment() {
      env = readEnvironment(process.env);
      return ["ok", "the TENANTRY_* variables are well formed"];
    },
    async sandbox() {
      sandbox = await detectSandbox(config?.sandbox !== "none", [resolve(data)]);
      const objections = config ? objectionsTo(configAgents(config).values(), config.sandbox, sandbox) : [];
      if (objections.length > 0) return ["failed", objections.join("\n")];
      return sandbox.level === "none"
        ? ["warning", `${sandbox.summary}. ${sandbox.problem ?? ""}`.trim()]
        : ["ok", sandbox.summary];
    },
    database: async () => (env ? checkDatabase(env, data) : ["failed", "Correct the environment first."]),
    model: async () =>
      env && config ? checkModels(env, config) : ["failed", "Correct the config and the environment first."],
    "host settings": async () => checkHostSettings(sandbox),
  };
  let reachable = false;
  for (const [name, check] of Object.entries(checks)) {
    const [status, detail] = await check().catch((error: Error): Finding => ["failed", error.message]);
    if (name === "model") reachable = status !== "failed";
    yield { name, status, detail };
  }
  if (!live) return;
  if (config && env && reachable) yield* (await import("./live/trial.ts")).liveChecks(config, env);
  else yield { name: "live", status: "failed", detail: "Correct the model's check first. Nothing was spent." };
}

async function checkDatabase({ databaseUrl, operatorKey, secret }: Environment, data: string): Promise<Finding> {
  if (!databaseUrl) return ["ok", `embedded, in ${resolve(data)}; it survives a killed process, but not a power cut`];
  const { queries, close } = connectPostgres(databaseUrl, () => {});
  try {
    const { rows } = await sql<{
      major: number;
    }>`select current_setting('server_version_num')::int / 10000 as major`.execute(queries);
    const major = rows[0]?.major ?? 0;
    if (major < 15) return ["failed", `This is PostgreSQL ${major}. Use 15 or newer.`];
    if (!operatorKey || !secret) return ["failed", "With PostgreSQL, set TENANTRY_OPERATOR_KEY and TENANTRY_SECRET."];
    return ["ok", `PostgreSQL ${major}`];
  } catch (error) {
    return ["failed", `Cannot connect to PostgreSQL: ${describeFetchError(error)}. Check TENANTRY_DATABASE_URL.`];
  } finally {
    await close();
  }
}

/** Counting tokens costs nothing, and tries the address, the key and the model's id. */
async function checkModels({ modelUrl, modelKey }: Environment, config: CheckedConfig): Promise<Finding> {
  if (!modelKey) return ["failed", "TENANTRY_MODEL_KEY is not set. Set it to your model provider's key."];
  const models = new Set([...configAgents(config).values()].flatMap(modelsOf));
  for (const model of models) {
    const answer = await fetch(`${modelUrl}/v1/messages/count_tokens`, {
      method: "POST",
      headers: { "x-api-key": modelKey, "anthropic-version": "2023-06-01", "content-type": "application/json" },
      body: JSON.stringify({ model, messages: [{ role: "user", content: "Hello." }] }),
      redirect: "error",
      signal: AbortSignal.timeout(MODEL_PATIENCE_MS),
    }).catch((error: unknown) => {
      throw new Error(`${modelUrl} cannot be reached: ${describeFetchError(error)}. Check TENANTRY_MODEL_URL.`);
    });
    if (answer.status === 401 || answer.status === 403)
      return ["failed", `${modelUrl} refused the key. Check TENANTRY_MODEL_KEY.`];
    if (!answer.ok)
      return [
        "warning",
        `${modelUrl} answered ${answer.status} when asked to count tokens for ${model}. Check the model's id.`,
      ];
  }
  return ["ok", `${modelUrl} knows ${[...models].join(", ")}`];
}

function checkHostSettings(sandbox: Sandbox | undefined): Finding {
  const managed = MANAGED_FOLDERS.find(existsSync);
  if (managed && sandbox?.level !== "bubblewrap") {
    return [
      "warning",
      `Without a sandbox, the managed settings in ${managed} apply to every agent. Remove them, or use bubblewrap.`,
    ];
  }
  const ignored = Object.keys(process.env).filter((name) => /^(ANTHROPIC|CLAUDE)_/.test(name));
  return ["ok", `none reach an agent${ignored.length > 0 ? `; ignored: ${ignored.join(", ")}` : ""}`];
}
