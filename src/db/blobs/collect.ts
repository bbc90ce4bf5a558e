import { sql } from "kysely";
import type { Blobs } from "./blobs.ts";
import { inParallel } from "./in-parallel.ts";

/** A backup holds this, since it may still need blobs that are no longer referred to. */
export const COLLECTION_LOCK = 7400_0003;
const BATCH = 500;

/** Removes the blobs that nothing refers to: one tenant's, or everyone's. Safe beside writers and other collectors. */
export async function collectBlobs({ queries, at }: Blobs, tenant?: string): Promise<void> {
  // A pin that is a day old is a dead writer's. One taken since this statement began may be for entries that it cannot see.
  await sql`
    update blobs set state = 'doomed' where key in (
      select key from blobs
      where (select pg_try_advisory_xact_lock_shared(${sql.lit(COLLECTION_LOCK)}))
        and ${tenant === undefined ? sql`true` : sql`tenant_id = ${tenant}`} and state <> 'doomed'
        and pinned_at < now() - case when pins > 0 then interval '1 day' else interval '0' end
        and not exists (select from tree_entries where chunks @> array[blobs.hash] and tenant_id = blobs.tenant_id)
      for update skip locked
    )`.execute(queries);
  for (;;) {
    const doomed = await queries
      .selectFrom("blobs")
      .select(["key", "place"])
      .where("state", "=", "doomed")
      .limit(BATCH)
      .execute();
    if (doomed.length === 0) return;
    await inParallel(doomed, ({ key, place }) => at(place).remove(key));
    await queries
      .deleteFrom("blobs")
      .where(
        "key",
        "in",
        doomed.map(({ key }) => key),
      )
      .execute();
  }
}
