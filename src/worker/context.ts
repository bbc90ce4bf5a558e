import type { Logger } from "pino";
import type { Catalog } from "../agents/catalog.ts";
import type { Audit } from "../audit/audit.ts";
import type { CheckedRule } from "../config/policy.ts";
import type { Blobs } from "../db/blobs/blobs.ts";
import type { Cipher } from "../db/cipher.ts";
import type { Database } from "../db/database.ts";
import type { ServerSecret } from "../db/secret.ts";
import type { ProviderFor } from "../egress/providers/providers.ts";
import type { Guard } from "../net/guard.ts";
import type { Channel } from "../notify/channels.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Lease } from "../sessions/dispatch/lease.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import type { Tracing } from "../telemetry/tracing.ts";
import type { LocalFolders } from "../workspace/local-folders.ts";
import type { LateCharges } from "./chores/late-charges.ts";
import type { FaultPlace } from "./faults.ts";
import type { PackageCopies } from "./packages/copies.ts";
import type { StartLine } from "./pool/start-line.ts";
import type { WorkerFolder } from "./process/folders.ts";
import type { Launch } from "./process/launch.ts";
import type { ProcessKind, ProcessStart, SessionProcess } from "./process/session-process.ts";

export interface WorkerOptions {
  db: Database;
  catalog: Catalog;
  rules: readonly CheckedRule[];
  audit: Audit;
  channels: readonly Channel[];
  publicUrl: string | undefined;
  blobs: Blobs;
  /** How long an idle session is kept. */
  retentionMs: number | undefined;
  /** Whether what the model is sent is kept, for admins to read. */
  recordRequests?: boolean;
  providerFor: ProviderFor;
  secret: ServerSecret;
  cipher: Cipher;
  guard: Guard;
  sandbox: Sandbox;
  /** How many sessions it keeps live. */
  capacity: number;
  /** How many started processes it keeps ready for each agent in use. */
  spares: number;
  dataFolder: string;
  log: Logger;
  metrics: Metrics;
  tracing: Tracing;
}

/** What all of one worker's runners share. */
export interface WorkerContext extends WorkerOptions {
  id: string;
  folder: WorkerFolder;
  local: LocalFolders;
  packages: PackageCopies;
  lateCharges: LateCharges;
  starts: StartLine;
  /** Gives a started process for a new session, if there is one. */
  takeSpare(wanted: ProcessKind, tenant: string): Launch | undefined;
  startProcess(context: WorkerContext, lease: Lease, start: ProcessStart): Promise<SessionProcess>;
  /** Logs and counts an error that no caller waits for. */
  fault(where: FaultPlace, error: unknown): undefined;
  /** Has the worker look for more jobs. */
  roomMade(): void;
}
