import { sql } from "kysely";
import { type Queries, SCHEMA, type Tx } from "./database.ts";
import { MIGRATIONS, type Migration } from "./migrations/index.ts";

const MIGRATION_LOCK = 7400_0001;

/** Applies what is missing, all or nothing. Processes that start at once take turns; a newer schema is refused. */
export async function migrate(queries: Queries, wanted: readonly Migration[] = MIGRATIONS): Promise<void> {
  await queries.transaction().execute((tx) => applyMigrations(tx, wanted));
}

export async function applyMigrations(tx: Tx, wanted: readonly Migration[]): Promise<void> {
  await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(tx);
  // Asked first, because even `if not exists` needs the right to create schemas, which an operator may withhold.
  const schema = await sql`select from pg_namespace where nspname = ${SCHEMA}`.execute(tx);
  if (schema.rows.length === 0) await sql`create schema ${sql.id(SCHEMA)}`.execute(tx);
  await sql`create table if not exists migrations (name text primary key, applied_at timestamptz not null)`.execute(tx);

  const { rows } = await sql<{ name: string }>`select name from migrations`.execute(tx);
  const applied = new Set(rows.map(({ name }) => name));
  const unknown = [...applied].find((name) => !MIGRATIONS.some((known) => known.name === name));
  if (unknown) {
    throw new Error(`A newer Tenantry has migrated this database (${unknown}). Upgrade Tenantry to open it.`);
  }
  for (const { name, statements } of wanted.filter((migration) => !applied.has(migration.name))) {
    for (const statement of statements) await sql.raw(statement).execute(tx);
    await sql`insert into migrations values (${name}, now())`.execute(tx);
  }
}
