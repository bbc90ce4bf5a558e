// Writing to a store. Whoever changes its versions holds the lock on its record, after any session's and before the audit chain's.
import { type RawBuilder, sql } from "kysely";
import type { Queries, Tx } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import { notify } from "../../db/notices.ts";
import { keepTenant } from "../../tenants/tenants.ts";
import { claimStorage } from "../quota.ts";
import { LEAST_BYTES } from "../scan.ts";
import { totalSize } from "../total-size.ts";
import { Draft } from "./draft.ts";
import { type Author, selectMemories } from "./memories.ts";

export const DEFAULT_MEMORY_MB = 1024;
/** How long a version is kept once it is no longer current. */
const HISTORY = sql`interval '30 days'`;
const ROWS_PER_INSERT = 100;

/** Content of the store must go, so live sessions should not wait for their next turn to catch up. */
export const removalTopic = (store: string): string => `memory:${store}`;

/** What versions count against a tenant's limit. */
export const USED_BYTES: RawBuilder<number> = sql`coalesce(sum(greatest(size, ${sql.lit(LEAST_BYTES)})), 0)::bigint`;

export interface StoreKey {
  id: string;
  tenant_id: string;
}

export type StoreState = "open" | "archived" | "deleted";

export async function lockStore(tx: Tx, { id, tenant_id }: StoreKey): Promise<StoreState> {
  await keepTenant(tx, tenant_id);
  const store = await tx
    .selectFrom("records")
    .select("archived_at")
    .where((row) => row.and({ id, tenant_id }))
    .forNoKeyUpdate()
    .executeTakeFirst();
  return !store ? "deleted" : store.archived_at ? "archived" : "open";
}

/** Stores what `change` does to a draft of a locked store. */
export async function changeStore<T>(tx: Tx, store: StoreKey, author: Author, change: (draft: Draft) => T): Promise<T> {
  const { limits } = await keepTenant(tx, store.tenant_id);
  const { usedBytes, now } = await tx
    .selectFrom("memory_versions")
    .select([USED_BYTES.as("usedBytes"), sql<Date>`clock_timestamp()::timestamptz(3)`.as("now")])
    .where("tenant_id", "=", store.tenant_id)
    .where("size", "is not", null)
    .executeTakeFirstOrThrow();
  const memories = await selectMemories(tx, store.id, false).execute();
  const quota = { megabytes: limits.memory_mb ?? DEFAULT_MEMORY_MB, usedBytes };
  const draft = new Draft({ store, memories, quota, author, now });
  const result = change(draft);
  const growth = totalSize(draft.memories()) - totalSize(memories);
  await claimStorage(tx, { tenant: store.tenant_id, quotaMb: limits.storage_mb }, growth);

  if (draft.replaced.size > 0)
    await sql`update memory_versions set replaced_at = ${now} where id = any(${[...draft.replaced]}::text[])`.execute(
      tx,
    );
  for (let start = 0; start < draft.added.length; start += ROWS_PER_INSERT) {
    const rows = draft.added.slice(start, start + ROWS_PER_INSERT).map(({ content, ...version }) => ({
      ...version,
      content: content === null ? null : json(content),
      replaced_at: draft.replaced.has(version.id) ? now : null,
    }));
    await tx.insertInto("memory_versions").values(rows).execute();
  }
  return result;
}

/** Empties those of a locked store's earlier versions that match. */
export async function redactVersions(
  tx: Tx,
  store: StoreKey,
  which: RawBuilder<boolean>,
  by: Pick<Author, "user_id" | "api_key_id">,
): Promise<void> {
  // An answer that is kept for a retry has the path, the hash and perhaps the content.
  await sql`
    with redacted as (
      update memory_versions set path = null, content = null, sha256 = null, size = null,
        redacted_at = clock_timestamp(), redacted_user_id = ${by.user_id}, redacted_key_id = ${by.api_key_id}
      where store_id = ${store.id} and replaced_at is not null and redacted_at is null and ${which}
      returning id
    )
    update idempotency_keys set response = null where subject = ${store.id}
      and substring(response::text from '"memory_version_id":"(memver_[0-9a-f]+)"') in (select id from redacted)`.execute(
    tx,
  );
  await notify(tx, removalTopic(store.id));
}

export async function deleteExpiredVersions(queries: Queries): Promise<void> {
  await sql`
    delete from memory_versions where id in (
      select id from memory_versions where replaced_at < now() - ${HISTORY} for update skip locked)`.execute(queries);
}
