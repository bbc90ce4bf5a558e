import type { SessionStore } from "@anthropic-ai/claude-agent-sdk";
import { poolingAt } from "./db/connecting/pooling.ts";
import { checkRights } from "./db/connecting/rights.ts";
import { SCHEMA } from "./db/database.ts";
import { migrate } from "./db/migrate.ts";
import { TRANSCRIPT_MIGRATIONS } from "./db/migrations/index.ts";
import { connectPostgres } from "./db/postgres.ts";
import { sessionStore } from "./harness/session-store.ts";

export interface PostgresSessionStore extends Required<SessionStore> {
  /** Closes its connections. */
  close(): Promise<void>;
}

/** A `SessionStore` for a plain Agent SDK `query()`. Makes its tables, in the schema `tenantry`, if they are missing. */
export async function postgresSessionStore(url: string): Promise<PostgresSessionStore> {
  const pooling = await poolingAt({ url, name: "the store's URL" });
  // A dropped idle connection is replaced at the next query, which reports any fault that lasts.
  const { queries, close } = connectPostgres(url, () => {}, { pooling });
  try {
    await checkRights(queries, [SCHEMA]);
    await migrate(queries, TRANSCRIPT_MIGRATIONS);
  } catch (error) {
    await close();
    throw error;
  }
  return { ...sessionStore(queries), close };
}
