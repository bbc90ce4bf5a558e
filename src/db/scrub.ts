import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { PGlite } from "@electric-sql/pglite";

/** Twice what the queue of notices holds in memory and in one file. Each of these fills a page. */
const FILLER_NOTICES = 128;
/** The rest is so many times what a scrub took beyond `SHORT_MS`. */
const REST_FACTOR = 3;
const SHORT_MS = 1000;
/** Lower numbers are the system's own. */
const FIRST_USER_FILE = 16384;

/**
 * Leaves nothing in the embedded database's folder of the rows that were deleted or changed. The caller holds its one
 * connection, outside any transaction.
 */
export async function scrub(pglite: PGlite, folder: string): Promise<void> {
  // Notices carry events, and their queue spills to a file.
  await pglite.exec(
    `select pg_notify('filler', n || repeat(' ', 7900)) from generate_series(1, ${FILLER_NOTICES}) as n`,
  );
  // Statistics hold samples of values.
  await pglite.exec("delete from pg_statistic");
  const tables = await pglite.query<{ name: string }>(`
    select format('%I.%I', schemaname, tablename) as name from pg_tables
    where schemaname not in ('pg_catalog', 'information_schema') or tablename = 'pg_statistic'`);
  await pglite.exec(`vacuum full ${tables.rows.map(({ name }) => name).join(", ")}`);

  // The log must go on in a file that is new, and not an old one under a new name.
  await removeSpareLogs(pglite, folder);
  await pglite.exec("select pg_switch_wal()");
  await pglite.exec("checkpoint");
  await removeSpareLogs(pglite, folder);
  await removeOrphans(pglite, folder);
}

/** A checkpoint renames the log files that it is done with, for later use, and leaves their content in them. */
async function removeSpareLogs(pglite: PGlite, folder: string): Promise<void> {
  const { rows } = await pglite.query<{ name: string }>(`
    select name from pg_ls_waldir()
    where name ~ '^[0-9A-F]{24}$' and name collate "C" > pg_walfile_name(pg_current_wal_insert_lsn())`);
  for (const { name } of rows) await rm(join(folder, "pg_wal", name));
}

/** A kill in the middle of an earlier rewrite leaves a copy of a table that nothing refers to. */
async function removeOrphans(pglite: PGlite, folder: string): Promise<void> {
  const { rows } = await pglite.query<{ database: string; files: string[] }>(`
    select oid::text as database, array(select pg_relation_filenode(oid)::text from pg_class) as files
    from pg_database where datname = current_database()`);
  for (const { database, files } of rows) {
    const base = join(folder, "base", database);
    for (const name of await readdir(base)) {
      const file = Number.parseInt(name, 10);
      if (file >= FIRST_USER_FILE && !files.includes(String(file))) await rm(join(base, name));
    }
  }
}

/**
 * Everything waits for a scrub, so all who ask before one starts share it, and a long one is followed by a rest. However many
 * erasures a tenant asks for, the others then have most of the time.
 */
export function paced(work: () => Promise<void>): () => Promise<void> {
  let next: Promise<void> | undefined;
  let rested: Promise<unknown> = Promise.resolve();
  const run = async (): Promise<void> => {
    next = undefined;
    const began = performance.now();
    const done = work();
    const rest = (): Promise<void> =>
      sleep(REST_FACTOR * Math.max(0, performance.now() - began - SHORT_MS), undefined, { ref: false });
    rested = done.then(rest, rest);
    return done;
  };
  return () => {
    next ??= rested.then(run);
    return next;
  };
}
