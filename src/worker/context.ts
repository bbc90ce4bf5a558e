import type { Logger } from "pino";
import type { Agent } from "../agents/agent.ts";
import type { Database } from "../db/database.ts";
import type { Provider } from "../egress/forward.ts";
import type { WorkerFolder } from "./folders.ts";

export interface WorkerOptions {
  db: Database;
  agents: ReadonlyMap<string, Agent>;
  provider: Provider;
  dataFolder: string;
  log: Logger;
}

/** What all of one worker's holders share. */
export interface WorkerContext extends WorkerOptions {
  id: string;
  folder: WorkerFolder;
}
