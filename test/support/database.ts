import { randomUUID } from "node:crypto";
import { cpSync } from "node:fs";
import pg from "pg";
import { inject } from "vitest";
import type { Database } from "../../src/db/database.ts";
import { defer } from "./cleanup.ts";
import { launchPostgres, type Postgres } from "./postgres.ts";
import { requireSystem, suite } from "./suite.ts";
import { tempDir } from "./temp-dir.ts";

/** For `describe.each`. A file in test/ that uses it runs in both suites, each time on that suite's database. */
export const databases = [suite.database];

/** The embedded databases of servers in this process, by the URL of their data folder. */
export const embeddedDatabases = new Map<string, Database>();

/** A data folder whose embedded database is empty and already migrated, which saves seconds of each start. */
export function freshDataFolder(): string {
  const folder = tempDir();
  cpSync(inject("migratedFolder"), folder, { recursive: true });
  return folder;
}

/** The URL of a new, empty database in the run's shared cluster. */
export async function freshDatabase(): Promise<string> {
  requireSystem("PostgreSQL");
  const url = new URL(inject("postgresUrl"));
  const name = `test_${randomUUID().replaceAll("-", "")}`;
  const client = new pg.Client(url.href);
  await client.connect();
  try {
    await client.query(`create database ${name}`);
  } finally {
    await client.end();
  }
  url.pathname = name;
  return url.href;
}

/** A cluster of the test's own, which it may stop and restart. */
export async function startPostgres(): Promise<Postgres> {
  requireSystem("PostgreSQL");
  const postgres = await launchPostgres();
  defer(postgres.close);
  return postgres;
}

/** Runs SQL on PostgreSQL, or on the embedded database of an `inProcess` server, between its transactions. */
export async function query(url: string, statement: string) {
  const embedded = embeddedDatabases.get(url);
  if (embedded) return (await embedded.boss.getDb().executeSql(statement)).rows;
  // Without a URL, the driver would try whatever server this machine has.
  if (!url?.startsWith("postgres")) throw new Error("SQL beside a server process needs PostgreSQL: use test/system/.");
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(statement)).rows;
  } finally {
    await client.end();
  }
}
