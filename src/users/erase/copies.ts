// What is left once the rows are gone: workers' folders and stored blobs.
import { sql } from "kysely";
import { COLLECTION_LOCK } from "../../db/blobs/collect.ts";
import type { Queries } from "../../db/database.ts";
import { SILENT_SINCE } from "../../sessions/dispatch/hold-jobs.ts";
import type { Erasure } from "../erasures.ts";
import type { Batch, Progress } from "./step.ts";

export const FOLDERS_STEP = "folders";
/** A worker of an earlier release removes its copies too, but never says so. */
const FOLDERS_MS = 60_000;

/** A worker that is down removes its copies when it starts. */
export async function awaitWorkers({ tx, db, erasure, elapsedMs }: Batch): Promise<Progress> {
  // It has one worker. Any other that is listed was killed.
  if (db.embedded && erasure.tidied_by.length > 0) return "done";
  const { rows: behind } = await sql`
    select from workers where seen_at > ${SILENT_SINCE} and id <> all(${erasure.tidied_by}::text[])`.execute(tx);
  return behind.length > 0 && elapsedMs < FOLDERS_MS ? "wait" : "done";
}

export function waitsFor({ step, tidied_by }: Erasure, worker: string): boolean {
  return step === FOLDERS_STEP && !tidied_by.includes(worker);
}

export async function markTidied(queries: Queries, { id }: Erasure, worker: string): Promise<void> {
  await sql`update erasures set tidied_by = tidied_by || ${worker}::text where id = ${id}`.execute(queries);
}

/** No blob is collected while a backup is being written. */
export async function awaitBackup({ tx }: Batch): Promise<Progress> {
  const { rows } = await sql<{ free: boolean }>`
    select pg_try_advisory_xact_lock_shared(${sql.lit(COLLECTION_LOCK)}) as free`.execute(tx);
  return rows[0]?.free ? "done" : "wait";
}
