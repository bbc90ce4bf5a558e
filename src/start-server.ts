import { resolve } from "node:path";
import { makeCatalog } from "./agents/catalog.ts";
import { configAgents } from "./agents/config-agents.ts";
import { type CheckedConfig, checkConfig } from "./config/check.ts";
import { ConfigError } from "./config/config-error.ts";
import type { Config } from "./config/define.ts";
import { type Environment, readEnvironment } from "./config/environment.ts";
import type { CheckedChannel } from "./config/notify.ts";
import { noDefaultProvider } from "./config/providers.ts";
import { openProviders, type ProviderOptions, providerChooser } from "./egress/providers/providers.ts";
import type { Services } from "./gateway/services.ts";
import { addressGuard } from "./net/guard.ts";
import { announcing } from "./notify/announce.ts";
import { openChannel } from "./notify/channels.ts";
import { openStorage } from "./open-storage.ts";
import { objectionsTo } from "./sandbox/check-agents.ts";
import { detectSandbox } from "./sandbox/sandbox.ts";
import { makeLog } from "./telemetry/log.ts";
import { Metrics } from "./telemetry/metrics.ts";
import { startTracing } from "./telemetry/tracing.ts";
import { containConfig, type ReportStray } from "./tools/contain-config.ts";

interface Wiring<Gateway> {
  data?: string | undefined;
  role?: string | undefined;
  env?: Readonly<Record<string, string | undefined>> | undefined;
  diverts?: ProviderOptions["diverts"];
  /** Puts the API on a port, or in another server. */
  openGateway(services: Services): Gateway | Promise<Gateway>;
}

interface Started<Gateway> {
  gateway: Gateway;
  operatorKey: string;
  sandbox: string | undefined;
  close(): Promise<void>;
}

/** Starts the parts that the role needs, and closes them in the reverse order. */
export async function startServer<Gateway extends { close(): Promise<void> }>(
  config: Config,
  options: Wiring<Gateway>,
): Promise<Started<Gateway>> {
  const { role = "all", diverts, openGateway } = options;
  const dataFolder = resolve(options.data ?? ".tenantry");
  const metrics = new Metrics();
  const reportStray: ReportStray = (source, error) => {
    metrics.strayErrors.inc({ source });
    log.error({ err: error, source }, "the config's code left an error uncaught; await or catch what it starts");
  };
  const checked = containConfig(checkConfig(config), reportStray);
  const agents = configAgents(checked, () => storage.toolSecret);
  const env = readEnvironment(options.env ?? process.env);
  checkRole(role, env, checked);
  const providers =
    role === "gateway" ? undefined : openProviders({ config: checked, env, diverts, report: reportStray });
  // A test of someone's real config must not reach their real approvers.
  const isKept = (channel: CheckedChannel): boolean =>
    channel.type === "function" || !diverts?.(channel.type === "slack" ? channel.url : channel.smtp);
  const channels = await Promise.all(checked.notify.filter(isKept).map(openChannel));
  const log = makeLog(env.logLevel);
  const sandbox =
    role === "gateway" ? undefined : await detectSandbox(checked.sandbox !== "none", [dataFolder, checked.folder]);
  const objections = sandbox ? objectionsTo(agents.values(), checked, sandbox) : [];
  if (objections.length > 0) throw new ConfigError(objections.join("\n"));
  if (sandbox?.problem) log.warn(`No sandbox is in force. ${sandbox.problem}`);

  const storage = await openStorage(env, dataFolder, (error) => log.warn({ err: error }, "database fault"));
  const { db, secret, operatorKey } = storage;
  let ready = false;
  const stops = [db.close];
  let closed: Promise<void> | undefined;
  const close = (): Promise<void> => {
    ready = false;
    closed ??= (async () => {
      for (const stop of stops.toReversed()) await stop();
    })();
    return closed;
  };

  try {
    const guard = addressGuard(checked.privateHosts);
    stops.push(guard.close);
    const sandboxed = sandbox ? sandbox.level === "bubblewrap" : checked.sandbox !== "none";
    const catalog = makeCatalog(checked, agents, sandboxed, secret);
    const tracing = await startTracing(env.tracing);
    stops.push(tracing.close);
    const shared = {
      ...storage,
      tracing,
      metrics,
      catalog,
      log,
      guard,
      channels,
      audit: await announcing(storage.audit, db.boss, channels),
    };

    const gateway = await openGateway({
      ...shared,
      config: checked,
      isReady: () => ready,
      servesApi: role !== "worker",
    });
    stops.push(gateway.close);
    if (sandbox && providers) {
      const { startWorker } = await import("./worker/start-worker.ts");
      const worker = await startWorker({
        ...shared,
        rules: checked.rules,
        publicUrl: checked.publicUrl,
        providerFor: providerChooser(providers, shared.cipher, guard.dispatcher),
        sandbox,
        capacity: env.capacity,
        spares: env.spares,
        retentionMs: checked.retention,
        recordRequests: checked.recordRequests,
        dataFolder,
      });
      stops.push(worker.drain);
    }
    ready = true;
    return { gateway, operatorKey, sandbox: sandbox?.summary, close };
  } catch (error) {
    await close();
    throw error;
  }
}

function checkRole(role: string, env: Environment, { provider, providers }: CheckedConfig): void {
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
