// What `tenantry doctor` checks. No check changes anything, and only the live ones cost money.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { configAgents } from "../agents/config-agents.ts";
import { authWarnings } from "../config/auth-warnings.ts";
import { type CheckedConfig, checkConfig } from "../config/check.ts";
import { type Environment, readEnvironment } from "../config/environment.ts";
import { loadConfig } from "../config/load.ts";
import type { CheckedChannel } from "../config/notify.ts";
import { noDefaultProvider, unknownProvider } from "../config/providers.ts";
import type { Provider } from "../egress/providers/provider.ts";
import { openProviders, type Providers } from "../egress/providers/providers.ts";
import { checkIssuer } from "../gateway/sign-on/check-issuer.ts";
import { describeFetchError } from "../net/guard.ts";
import { openChannel } from "../notify/channels.ts";
import { objectionsTo } from "../sandbox/check-agents.ts";
import { detectSandbox, type Sandbox } from "../sandbox/sandbox.ts";
import { checkProvider } from "./model-checks.ts";
import { packageChecks } from "./package-checks.ts";
import { checkDatabase, checkS3 } from "./storage-checks.ts";

export interface Check {
  name: string;
  status: "ok" | "warning" | "failed";
  detail: string;
}

export type Finding = [status: Check["status"], detail: string];

/** The CLI reads these whatever it is told. */
const MANAGED_FOLDERS = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"];

/** `only` names the provider to try in place of the default. `model` stands in for each that a function gives. */
export async function* runChecks(
  configFile: string,
  data: string,
  live: boolean,
  { only, model }: { only?: string | undefined; model?: string | undefined } = {},
): AsyncGenerator<Check> {
  let config: CheckedConfig | undefined;
  let env: Environment | undefined;
  let sandbox: Sandbox | undefined;
  let providers: Providers | undefined;
  let provider: Provider | undefined;
  const checks: Record<string, () => Promise<Finding>> = {
    async config() {
      config = checkConfig(await loadConfig(configFile));
      for (const agent of Object.values(config.agents)) agent.model ||= model ?? "";
      return ["ok", `agents: ${Object.keys(config.agents).join(", ")}`];
    },
    async environment() {
      env = readEnvironment(process.env);
      return ["ok", "the TENANTRY_* variables are well formed"];
    },
    async sandbox() {
      sandbox = await detectSandbox(config?.sandbox !== "none", [resolve(data)]);
      const objections = config ? objectionsTo(configAgents(config).values(), config, sandbox) : [];
      if (objections.length > 0) return ["failed", objections.join("\n")];
      return sandbox.level === "none"
        ? ["warning", `${sandbox.summary}. ${sandbox.problem ?? ""}`.trim()]
        : ["ok", sandbox.summary];
    },
    database: async () => (env ? checkDatabase(env, data) : ["failed", "Correct the environment first."]),
    async model() {
      if (!env || !config) return ["failed", "Correct the config and the environment first."];
      const problem = only !== undefined && unknownProvider(only, config.providers);
      if (problem) return ["failed", `${JSON.stringify(only)} ${problem}`];
      providers = openProviders({
        config: only === undefined ? config : { providers: { [only]: config.providers[only] } },
        env,
      });
      provider = only === undefined ? providers.default : providers.named.get(only);
      if (provider) return checkProvider(provider, config, only === undefined || only === config.provider);
      return ["failed", noDefaultProvider(config.providers)];
    },
    "host settings": async () => checkHostSettings(sandbox),
  };
  let reachable = false;
  for (const [name, check] of Object.entries(checks)) {
    const [status, detail] = await check().catch((error: Error): Finding => ["failed", error.message]);
    if (name === "model") reachable = status !== "failed";
    yield { name, status, detail };
  }
  for (const [name, other] of (only === undefined && providers?.named) || []) {
    if (other === provider || !config) continue;
    const [status, detail] = await checkProvider(other, config, false);
    yield { name: `provider ${name}`, status, detail };
  }
  if (env?.s3) yield await checkS3(env.s3);
  if (config && sandbox) yield* packageChecks(config, sandbox);
  for (const channel of config?.notify ?? []) yield checked(`notify ${channel.name}`, checkChannel(channel));
  for (const [index, issuer] of (config?.auth ?? []).entries()) yield checked(`auth[${index}]`, checkIssuer(issuer));
  for (const detail of authWarnings(config?.auth ?? [])) yield { name: "auth", status: "warning", detail };
  if (!live) return;
  if (config && provider && reachable) yield* (await import("./live/trial.ts")).liveChecks(config, provider);
  else yield { name: "live", status: "failed", detail: "Correct the model's check first. Nothing was spent." };
}

const checked = (name: string, check: Promise<string>): Promise<Check> =>
  check.then(
    (detail) => ({ name, status: "ok", detail }),
    (error: unknown) => ({ name, status: "failed", detail: describeFetchError(error) }),
  );

async function checkChannel(written: CheckedChannel): Promise<string> {
  const channel = await openChannel(written);
  return channel.type === "function" ? "it is not called" : channel.messenger.check();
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
