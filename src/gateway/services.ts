import type { IncomingMessage } from "node:http";
import type { Logger } from "pino";
import type { Catalog } from "../agents/catalog.ts";
import type { Audit } from "../audit/audit.ts";
import type { CheckedConfig } from "../config/check.ts";
import type { Blobs } from "../db/blobs/blobs.ts";
import type { Cipher } from "../db/cipher.ts";
import type { Database } from "../db/database.ts";
import type { ServerSecret } from "../db/secret.ts";
import type { Guard } from "../net/guard.ts";
import type { Channel } from "../notify/channels.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import type { Tracing } from "../telemetry/tracing.ts";

/** What routes are built from. Each group of routes picks what it needs. */
export interface Services {
  db: Database;
  config: CheckedConfig;
  catalog: Catalog;
  audit: Audit;
  cipher: Cipher;
  guard: Guard;
  channels?: readonly Channel[];
  operatorKey: string;
  secret: ServerSecret;
  log: Logger;
  metrics: Metrics;
  tracing: Tracing;
  blobs: Blobs;
  /** What clients put before `/v1`, such as "/agents", if it is mounted in another server. */
  basePath?: string | undefined;
  /** Asks the server that it is mounted in who is signed in. The answer is unchecked. */
  askHost?: ((request: IncomingMessage) => unknown) | undefined;
  isReady: () => boolean;
  /** A worker serves only health and metrics. */
  servesApi: boolean;
}
