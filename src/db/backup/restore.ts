import { createReadStream } from "node:fs";
import { PassThrough, pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { sql } from "kysely";
import { type BlobOptions, type Blobs, hashOf, openBlobs } from "../blobs/blobs.ts";
import { type Queries, SCHEMA, type Tx } from "../database.ts";
import { newId } from "../ids.ts";
import { applyMigrations } from "../migrate.ts";
import { MIGRATIONS } from "../migrations/index.ts";
import { secretCheck } from "../secret.ts";
import {
  type BackupRecord,
  describeTables,
  FORMAT,
  type Header,
  prepareSession,
  type Totals,
  VERSION,
} from "./format.ts";

export interface Restoring {
  file: string;
  secret: string;
  blobs: BlobOptions;
  progress(totals: Totals): void;
}

/** Loads a backup into a database that holds no data, all or nothing, and migrates it. */
export async function restoreBackup(queries: Queries, { file, secret, blobs, progress }: Restoring): Promise<Totals> {
  const records = readRecords(file);
  const header = (await records.next()).value as Header | undefined;
  if (header?.format !== FORMAT)
    throw new Error(`${file} is not a Tenantry backup. Give a file that tenantry backup wrote.`);
  if (header.version > VERSION || header.migrations.some((name) => !MIGRATIONS.some((known) => known.name === name))) {
    throw new Error(`A newer Tenantry wrote ${file}. Upgrade Tenantry to restore it.`);
  }
  if (header.secret_check !== secretCheck(secret)) {
    throw new Error(
      'TENANTRY_SECRET is not the one that this backup was written with. An embedded server keeps its own in the file "secret" in its data folder. A backup from before a rotation needs the secret of that time.',
    );
  }

  return queries.transaction().execute(async (tx) => {
    await prepareSession(tx);
    await clear(tx);
    await applyMigrations(
      tx,
      MIGRATIONS.filter(({ name }) => header.migrations.includes(name)),
    );
    const tables = await describeTables(tx);
    const store = openBlobs(tx, blobs);
    const totals = { rows: 0, blobs: 0 };
    let whole = false;
    for await (const record of records as AsyncGenerator<BackupRecord>) {
      if ("rows" in record) totals.rows += await insertRows(tx, record, tables.get(record.table));
      else if ("blob" in record) totals.blobs += await insertBlob(store, record);
      else if ("sequence" in record)
        await sql`select setval(quote_ident(${record.sequence}), ${record.value}::text::bigint)`.execute(tx);
      whole = "end" in record;
      progress(totals);
    }
    if (!whole) throw new Error(`${file} is cut short. Nothing was restored; use another copy.`);
    await applyMigrations(tx, MIGRATIONS);
    return totals;
  });
}

async function* readRecords(file: string): AsyncGenerator<unknown> {
  const input = pipeline(createReadStream(file), createGunzip(), new PassThrough(), () => {});
  try {
    // Node's own reader of lines reads ahead by their number, and one of these can hold megabytes.
    let rest = "";
    for await (const text of input.setEncoding("utf8")) {
      const lines = text.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      for (const line of lines) yield JSON.parse(line);
    }
  } catch (cause) {
    throw new Error(`${file} cannot be read as a backup (${(cause as Error).message}). Nothing was restored.`, {
      cause,
    });
  }
}

/** A server that was only started here has left tables, which may be newer than the backup's. */
async function clear(tx: Tx): Promise<void> {
  await applyMigrations(tx, MIGRATIONS);
  const { rows } = await sql<{ used: boolean; running: boolean }>`select
    exists (select from tenants) or exists (select from audit_heads) or exists (select from transcripts) as used,
    exists (select from workers where seen_at > now() - interval '10 seconds') as running`.execute(tx);
  if (rows[0]?.used) throw new Error("This database already holds data. Restore into an empty one.");
  if (rows[0]?.running) throw new Error("A Tenantry server is using this database. Stop it first.");
  const objects = await sql<{ drop: string }>`
    select format('drop table if exists %I cascade', tablename) as drop from pg_tables where schemaname = ${SCHEMA}
    union all select format('drop function %I cascade', proname) from pg_proc where pronamespace = ${SCHEMA}::regnamespace`.execute(
    tx,
  );
  for (const { drop } of objects.rows) await sql.raw(drop).execute(tx);
}

async function insertRows(
  tx: Tx,
  { table, columns, rows }: Extract<BackupRecord, { table: string }>,
  types: Map<string, string> | undefined,
): Promise<number> {
  if (!columns.every((column) => types?.has(column)))
    throw new Error(`The backup's table ${table} does not fit its own schema.`);
  const values = rows.map(
    (row) =>
      sql`(${sql.join(columns.map((column, index) => sql`${row[index]}::text::${sql.raw(types?.get(column) as string)}`))})`,
  );
  const names = sql.join(columns.map((column) => sql.id(column)));
  await sql`insert into ${sql.id(table)} (${names}) overriding system value values ${sql.join(values)}`.execute(tx);
  return rows.length;
}

async function insertBlob(
  { queries, place, at }: Blobs,
  { blob: hash, tenant, data }: Extract<BackupRecord, { blob: string }>,
): Promise<1> {
  const bytes = Buffer.from(data, "base64");
  if (hashOf(bytes) !== hash)
    throw new Error("A file in the backup is damaged. Nothing was restored; use another copy.");
  const key = newId("blob");
  await at(place).put(key, bytes);
  await queries.insertInto("blobs").values({ key, tenant_id: tenant, hash, place, state: "ready", pins: 0 }).execute();
  return 1;
}
