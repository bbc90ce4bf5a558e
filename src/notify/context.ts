import type { Logger } from "pino";
import type { Database } from "../db/database.ts";
import type { ServerSecret } from "../db/secret.ts";

export interface NotifyContext {
  db: Database;
  secret: ServerSecret;
  log: Logger;
  /** A config with Slack or e-mail always has one. */
  publicUrl: string | undefined;
}
