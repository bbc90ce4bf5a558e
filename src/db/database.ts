import type { Kysely, Transaction } from "kysely";
import type { PgBoss } from "pg-boss";
import type { Listen } from "./notices.ts";
import type { Tables } from "./tables/index.ts";

/** Runs queries, inside a transaction or not. */
export type Queries = Kysely<Tables>;

/**
 * An open transaction. The embedded database has one connection, so while it is open, query only through it
 * (anything else deadlocks) and wait for nothing outside the database.
 */
export type Tx = Transaction<Tables>;

export interface Database {
  readonly embedded: boolean;
  readonly queries: Queries;
  readonly boss: PgBoss;
  readonly listen: Listen;
  transaction<T>(work: (tx: Tx) => Promise<T>): Promise<T>;
  /** Rids the embedded database's files of what was deleted, and holds up every query meanwhile. PostgreSQL's are its own. */
  scrub(): Promise<void>;
  close(): Promise<void>;
}

/** What the embedded database and PostgreSQL each provide. */
export interface Connection {
  readonly queries: Queries;
  readonly bossOptions: ConstructorParameters<typeof PgBoss>[0];
  /** Calls `deliver` with each payload on the channel, and `missed` whenever some may have been lost. */
  subscribe(channel: string, deliver: (payload: string) => void, missed: () => void): Promise<void>;
  scrub?(): Promise<void>;
  close(): Promise<void>;
}

/** Every table lives here, clear of whatever else the operator keeps in the database. */
export const SCHEMA = "tenantry";
