// A backup is gzipped JSON, one record to a line: a header, rows in an order that satisfies every foreign key, blobs, and
// an end. Values are in PostgreSQL's text form. Version 1 is released: a change that old readers cannot take is version 2.
import { sql } from "kysely";
import { type Queries, SCHEMA } from "../database.ts";

export const FORMAT = "tenantry-backup";
export const VERSION = 1;

export interface Header {
  format: string;
  version: number;
  created_at: string;
  /** The schema that the rows fit. */
  migrations: string[];
  /** Derived from the secret, which it does not reveal. */
  secret_check: string;
}

export type BackupRecord =
  | { table: string; columns: string[]; rows: (string | null)[][] }
  | { sequence: string; value: string }
  | { blob: string; tenant: string; data: string }
  | { end: true };

export interface Totals {
  rows: number;
  blobs: number;
}

/** Blobs travel by content, so that they can move to another store. The others describe only the running system. */
const LEFT_OUT = ["migrations", "blobs", "blob_data", "workers", "rate_windows", "storage_counts"];

/**
 * Each table's columns with their types. A table comes after those that it refers to.
 * `installation` comes last: once it is restored, rows that an unfinished rotation had yet to reach would be refused.
 */
export async function describeTables(queries: Queries): Promise<Map<string, Map<string, string>>> {
  const { rows } = await sql<{ table: string; columns: [string, string][]; parents: string[] }>`
    select relname::text as table,
      (select json_agg(json_build_array(attname, format_type(atttypid, atttypmod)) order by attnum)
        from pg_attribute where attrelid = class.oid and attnum > 0 and not attisdropped) as columns,
      array(select parent.relname::text from pg_constraint join pg_class parent on parent.oid = confrelid
        where conrelid = class.oid and confrelid <> class.oid) as parents
    from pg_class class where relnamespace = ${SCHEMA}::regnamespace and relkind = 'r' order by relname = 'installation', relname`.execute(
    queries,
  );
  const tables = new Map<string, Map<string, string>>();
  const add = (name: string): void => {
    const row = rows.find(({ table }) => table === name);
    if (!row || tables.has(name) || LEFT_OUT.includes(name)) return;
    for (const parent of row.parents) add(parent);
    tables.set(name, new Map(row.columns));
  };
  for (const { table } of rows) add(table);
  return tables;
}

/** For a transaction that waits on a file, and whose text must read the same on any server. */
export async function prepareSession(tx: Queries): Promise<void> {
  await sql`select set_config('idle_in_transaction_session_timeout', '0', true), set_config('statement_timeout', '0', true),
    set_config('datestyle', 'ISO', true), set_config('timezone', 'UTC', true)`.execute(tx);
}
