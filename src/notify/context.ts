import type { Logger } from "pino";
import type { Database } from "../db/database.ts";

export interface NotifyContext {
  db: Database;
  secret: string;
  log: Logger;
  /** A config with Slack or e-mail always has one. */
  publicUrl: string | undefined;
}
