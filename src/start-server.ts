import { resolve } from "node:path";
import type { DestinationStream } from "pino";
import { type Editing, makeCatalog } from "./agents/catalog.ts";
import type { Audit } from "./audit/audit.ts";
import { checkConfig } from "./config/check.ts";
import type { Config } from "./config/define.ts";
import { readEnvironment } from "./config/environment.ts";
import { toolSecret } from "./db/secret.ts";
import { type ProviderOptions, providerChooser } from "./egress/providers/providers.ts";
import type { Services } from "./gateway/services.ts";
import { addressGuard, type Guard } from "./net/guard.ts";
import { announcing } from "./notify/announce.ts";
import { openStorage, type Storage } from "./open-storage.ts";
import { bannerOf } from "./start/banner.ts";
import { configOpener, type OpenConfig } from "./start/open-config.ts";
import { makeLog } from "./telemetry/log.ts";
import { Metrics } from "./telemetry/metrics.ts";
import { startTracing } from "./telemetry/tracing.ts";
import type { WorkerOptions } from "./worker/context.ts";

export interface StartOptions {
  data?: string | undefined;
  role?: string | undefined;
  env?: Readonly<Record<string, string | undefined>> | undefined;
  diverts?: ProviderOptions["diverts"];
  /** For `tenantry dev`. */
  dev?: { logTo: DestinationStream; watchAudit(audit: Audit): Audit; readsSkill: Editing["readsSkill"] };
}

export interface Started<Gateway> {
  gateway: Gateway;
  storage: Storage;
  operatorKey: string;
  sandbox: string | undefined;
  banner(): string[];
  /** Serves another config, and keeps the storage, the connections and the sessions. If it throws, nothing has changed. */
  reload(config: Config): Promise<void>;
  close(): Promise<void>;
}

interface OpenGateway {
  reload?(services: Services): Promise<void>;
  close(): Promise<void>;
}

/** Starts the parts that the role needs, and closes them in the reverse order. `openGateway` puts the API on a port, or in another server. */
export async function startServer<Gateway extends OpenGateway>(
  given: Config,
  options: StartOptions & { openGateway(services: Services): Gateway | Promise<Gateway> },
): Promise<Started<Gateway>> {
  const { role = "all", diverts, dev, openGateway } = options;
  const dataFolder = resolve(options.data ?? ".tenantry");
  const checked = checkConfig(given);
  const env = readEnvironment(options.env ?? process.env);
  const [log, metrics] = [makeLog(env.logLevel, dev?.logTo), new Metrics()];
  const open = configOpener({ role, env, dataFolder, log, metrics, diverts, toolSecret: () => toolSecret(secret) });
  let current = await open(checked);

  const storage: Storage = await openStorage(env, dataFolder, (error) => log.warn({ err: error }, "database fault"));
  const { db, secret, operatorKey } = storage;
  let ready = false;
  // A guard stays open after a reload, for the turns that still use it. So there is one for each list of hosts.
  const guards = new Map<string, Guard>();
  const stops: (() => Promise<unknown>)[] = [
    db.close,
    () => Promise.all([...guards.values()].map(({ close }) => close())),
  ];
  let closed: Promise<void> | undefined;
  const close = (): Promise<void> => {
    ready = false;
    closed ??= (async () => {
      for (const stop of stops.toReversed()) await stop();
    })();
    return closed;
  };

  try {
    const tracing = await startTracing(env.tracing);
    stops.push(tracing.close);

    const wire = async ({ config, agents, channels, runs }: OpenConfig): Promise<[Services, WorkerOptions?]> => {
      const guard = guards.get(String(config.privateHosts)) ?? addressGuard(config.privateHosts);
      guards.set(String(config.privateHosts), guard);
      const sandboxed = runs ? runs.sandbox.level === "bubblewrap" : config.sandbox !== "none";
      const editing = dev && { loadedAt: new Date(), readsSkill: dev.readsSkill };
      const catalog = { ...makeCatalog(config, agents, sandboxed, secret), editing };
      const audit = await announcing(dev?.watchAudit(storage.audit) ?? storage.audit, db.boss, channels);
      const shared = { ...storage, tracing, metrics, catalog, log, guard, channels, audit };
      const services = { ...shared, config, isReady: () => ready, servesApi: role !== "worker" };
      if (!runs) return [services];
      const { rules, publicUrl, retention: retentionMs, recordRequests } = config;
      const providerFor = providerChooser(runs.providers, shared.cipher, guard.dispatcher);
      const host = { sandbox: runs.sandbox, capacity: env.capacity, spares: env.spares, dataFolder };
      return [services, { ...shared, ...host, rules, publicUrl, retentionMs, recordRequests, providerFor }];
    };

    const [services, work] = await wire(current);
    const gateway = await openGateway(services);
    stops.push(gateway.close);
    const worker = work && (await (await import("./worker/start-worker.ts")).startWorker(work));
    if (worker) {
      stops.push(worker.drain);
      // It can no longer write to the audit log or open a credential, so it would fail every call.
      secret.whenOutdated
        .then(() => worker.drain(0))
        .catch((error: unknown) => log.warn({ err: error }, "could not hand over the sessions"));
    }
    ready = true;
    return {
      gateway,
      storage,
      operatorKey,
      sandbox: current.runs?.sandbox.summary,
      banner: () => bannerOf(current, env.databaseUrl, dataFolder),
      async reload(config) {
        const next = await open(checkConfig(config));
        const [services, work] = await wire(next);
        await gateway.reload?.(services);
        if (work) worker?.reload(work);
        current = next;
      },
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
