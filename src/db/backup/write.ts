import { createWriteStream } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { type RawBuilder, sql } from "kysely";
import { type BlobOptions, openBlobs, readChunks } from "../blobs/blobs.ts";
import { COLLECTION_LOCK } from "../blobs/collect.ts";
import { type Queries, SCHEMA } from "../database.ts";
import {
  type BackupRecord,
  describeTables,
  FORMAT,
  type Header,
  prepareSession,
  type Totals,
  VERSION,
} from "./format.ts";

const FETCH_ROWS = 100;
const RECORD_CHARS = 1024 * 1024;

/** Writes one consistent snapshot to `file`, which appears only once it is whole. Servers may keep running. */
export async function writeBackup(
  queries: Queries,
  blobs: BlobOptions,
  file: string,
  progress: (totals: Totals) => void,
): Promise<Totals> {
  const totals = { rows: 0, blobs: 0 };
  const draft = `${file}.partial`;
  await queries.connection().execute(async (connection) => {
    // Taken before the snapshot is, so that every blob it refers to stays.
    await sql`select pg_advisory_lock(${sql.lit(COLLECTION_LOCK)})`.execute(connection);
    try {
      await connection
        .transaction()
        .setIsolationLevel("repeatable read")
        .execute(async (tx) => {
          async function* lines(): AsyncGenerator<string> {
            for await (const record of records(tx, blobs)) {
              if ("rows" in record) totals.rows += record.rows.length;
              if ("blob" in record) totals.blobs++;
              progress(totals);
              yield `${JSON.stringify(record)}\n`;
            }
          }
          await pipeline(lines, createGzip(), createWriteStream(draft, { mode: 0o600, flush: true }));
        });
      await rename(draft, file);
    } finally {
      await rm(draft, { force: true });
      await sql`select pg_advisory_unlock(${sql.lit(COLLECTION_LOCK)})`.execute(connection);
    }
  });
  return totals;
}

async function* records(tx: Queries, options: BlobOptions): AsyncGenerator<Header | BackupRecord> {
  await prepareSession(tx);
  const tables = await describeTables(tx);
  const { rows: applied } = await sql<{ name: string }>`select name from migrations order by name`.execute(tx);
  const { secret_check } = await tx.selectFrom("installation").select("secret_check").executeTakeFirstOrThrow();
  yield {
    format: FORMAT,
    version: VERSION,
    created_at: new Date().toISOString(),
    migrations: applied.map(({ name }) => name),
    secret_check,
  };

  for (const [table, types] of tables) {
    const columns = [...types.keys()];
    let rows: (string | null)[][] = [];
    let chars = 0;
    const list = sql.join(columns.map((column) => sql`${sql.id(column)}::text`));
    for await (const row of eachRow<Record<string, string | null>>(tx, sql`select ${list} from ${sql.id(table)}`)) {
      rows.push(columns.map((column) => row[column] ?? null));
      chars += columns.reduce((sum, column) => sum + (row[column]?.length ?? 0), 0);
      if (chars < RECORD_CHARS && rows.length < 5 * FETCH_ROWS) continue;
      yield { table, columns, rows };
      [rows, chars] = [[], 0];
    }
    if (rows.length > 0) yield { table, columns, rows };
  }
  yield* eachRow<{ sequence: string; value: string }>(
    tx,
    sql`select sequencename::text as sequence, last_value::text as value from pg_sequences where schemaname = ${sql.lit(SCHEMA)} and last_value is not null`,
  );

  const blobs = openBlobs(tx, options);
  const wanted = sql`select distinct tenant_id as tenant, unnest(chunks) as blob from tree_entries`;
  for await (const { tenant, blob } of eachRow<{ tenant: string; blob: string }>(tx, wanted)) {
    for await (const data of readChunks(blobs, tenant, [blob]))
      yield { blob, tenant, data: Buffer.from(data).toString("base64") };
  }
  yield { end: true };
}

async function* eachRow<Row>(tx: Queries, query: RawBuilder<unknown>): AsyncGenerator<Row> {
  await sql`declare backup no scroll cursor for ${query}`.execute(tx);
  for (;;) {
    const { rows } = await sql<Row>`fetch ${sql.lit(FETCH_ROWS)} from backup`.execute(tx);
    yield* rows;
    if (rows.length < FETCH_ROWS) break;
  }
  await sql`close backup`.execute(tx);
}
