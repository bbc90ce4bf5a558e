import type { Logger } from "pino";
import type { Agent } from "../agents/agent.ts";
import type { Audit } from "../audit/audit.ts";
import type { Rule } from "../config/define.ts";
import type { Database } from "../db/database.ts";
import type { Provider } from "../egress/forward.ts";
import type { WorkerFolder } from "./folders.ts";

export interface WorkerOptions {
  db: Database;
  agents: ReadonlyMap<string, Agent>;
  rules: readonly Rule[];
  audit: Audit;
  provider: Provider;
  dataFolder: string;
  log: Logger;
}

/** What all of one worker's holders share. */
export interface WorkerContext extends WorkerOptions {
  id: string;
  folder: WorkerFolder;
}
