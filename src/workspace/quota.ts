// Keeps a tenant within `storage_mb`. Whoever adds to what it stores claims the bytes first, in the same transaction.
import { type RawBuilder, sql } from "kysely";
import type { Queries, Tx } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import { storageUse, totalOf } from "./storage-use.ts";

export const MB = 2 ** 20;
const NEARLY = 0.9;

/** A tenant with its `storage_mb`, if it has one. */
export interface Quota {
  tenant: string;
  quotaMb?: number | null | undefined;
}

/** To read it in a statement that runs anyway, so that a tenant with no quota pays no query. */
export const quotaOf = (tenant: string): RawBuilder<number | null> =>
  sql`(select (limits->>'storage_mb')::integer from tenants where id = ${tenant})`;

function inWords(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < MB ? `${Math.round(bytes / 1024)} KB` : `${Number((bytes / MB).toFixed(2))} MB`;
}

export class OverQuota extends Refusal {
  constructor(used: number, quotaMb: number, wanted: number) {
    super(
      "conflict",
      `The tenant stores ${inWords(used)}, and its quota of ${quotaMb} MB has no room for ${inWords(wanted)} more. ` +
        "Delete files, sessions, skills or memories that are no longer needed, or have the operator raise storage_mb.",
      { type: "storage_quota_error" },
    );
  }
}

/**
 * Throws `OverQuota` unless `bytes` more fit. Call it just before the write: the tenant's other claims wait until the transaction
 * ends. Lock any session, store or tree first, and blobs and the audit chain after.
 */
export async function claimStorage(tx: Tx, { tenant, quotaMb }: Quota, bytes: number): Promise<void> {
  if (typeof quotaMb !== "number" || bytes <= 0) return;
  // Deletions are not subtracted, so nothing that deletes has to know of this. Counting afresh finds them.
  const { rows } = await sql<{ at_most: number | null }>`
    insert into storage_counts as counts select id, version from tenants where id = ${tenant}
    on conflict (tenant_id) do update set
      at_most = case when counts.version = excluded.version then counts.at_most + ${bytes} end,
      version = excluded.version
    returning at_most`.execute(tx);
  if ((rows[0]?.at_most ?? Number.POSITIVE_INFINITY) <= quotaMb * MB) return;
  const used = totalOf(await storageUse(tx, tenant));
  if (used + bytes > quotaMb * MB) throw new OverQuota(used, quotaMb, bytes);
  await tx
    .updateTable("storage_counts")
    .set({ at_most: used + bytes })
    .where("tenant_id", "=", tenant)
    .execute();
}

/** How many tenants store nine tenths of their quota, or more. */
export async function countNearlyFull(queries: Queries): Promise<number> {
  const { rows } = await sql<{ id: string; nearly: number }>`
    select id, nearly from tenants
      cross join lateral (select (limits->>'storage_mb')::float8 * ${sql.lit(NEARLY * MB)} as nearly) quota
      left join storage_counts counts on counts.tenant_id = id and counts.version = tenants.version
    where coalesce(at_most, nearly) >= nearly`.execute(queries);
  let count = 0;
  for (const { id, nearly } of rows) if (totalOf(await storageUse(queries, id)) >= nearly) count++;
  return count;
}
