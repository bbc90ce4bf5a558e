import type { Logger } from "pino";
import type { Catalog } from "../agents/catalog.ts";
import { configAgents } from "../agents/config-agents.ts";
import type { CheckedConfig } from "../config/check.ts";
import { ConfigError } from "../config/config-error.ts";
import type { Environment } from "../config/environment.ts";
import type { CheckedChannel } from "../config/notify.ts";
import { openProviders, type ProviderOptions, type Providers } from "../egress/providers/providers.ts";
import { type Channel, openChannel } from "../notify/channels.ts";
import { objectionsTo } from "../sandbox/check-agents.ts";
import { detectSandbox, type Sandbox } from "../sandbox/sandbox.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import { containConfig, type ReportStray } from "../tools/contain-config.ts";
import { checkRole } from "./check-role.ts";

/** What stays the same from one version of a server's config to the next. */
interface Site {
  role: string;
  env: Environment;
  dataFolder: string;
  log: Logger;
  metrics: Metrics;
  diverts: ProviderOptions["diverts"];
  /** What signs the requests of HTTP tools. A rotation changes it, so ask at each use. */
  toolSecret(): string[];
}

/** A config that this process can serve. A gateway has no `runs`. */
export interface OpenConfig {
  config: CheckedConfig;
  agents: Catalog["agents"];
  channels: Channel[];
  runs: { providers: Providers; sandbox: Sandbox } | undefined;
}

/** Gives a function that refuses a config, or readies it. It touches no stored data, and starts nothing that must be closed. */
export function configOpener(site: Site): (config: CheckedConfig) => Promise<OpenConfig> {
  const { role, env, dataFolder, log, metrics, diverts } = site;
  const report: ReportStray = (source, error) => {
    metrics.strayErrors.inc({ source });
    log.error({ err: error, source }, "the config's code left an error uncaught; await or catch what it starts");
  };
  const threw = (source: string, err: unknown): void => log.error({ err, source }, "a function of the config threw");
  // A test of someone's real config must not reach their real approvers.
  const isKept = (channel: CheckedChannel): boolean =>
    channel.type === "function" || !diverts?.(channel.type === "slack" ? channel.url : channel.smtp);
  const sandboxes = new Map<boolean, Sandbox>();

  async function sandboxFor(config: CheckedConfig, agents: Catalog["agents"]): Promise<Sandbox> {
    const wanted = config.sandbox !== "none";
    const sandbox = sandboxes.get(wanted) ?? (await detectSandbox(wanted, [dataFolder, config.folder]));
    const objections = objectionsTo(agents.values(), config, sandbox);
    if (objections.length > 0) {
      // The remedy may be to install something, so the next try looks again.
      sandboxes.delete(wanted);
      throw new ConfigError(objections.join("\n"));
    }
    if (sandbox.problem && !sandboxes.has(wanted)) log.warn(`No sandbox is in force. ${sandbox.problem}`);
    sandboxes.set(wanted, sandbox);
    return sandbox;
  }

  return async (checked) => {
    const config = containConfig(checked, report);
    const agents = configAgents(config, site.toolSecret);
    checkRole(role, env, config);
    const providers = role === "gateway" ? undefined : openProviders({ config, env, diverts, report, threw });
    const channels = await Promise.all(config.notify.filter(isKept).map(openChannel));
    return { config, agents, channels, runs: providers && { providers, sandbox: await sandboxFor(config, agents) } };
  };
}
