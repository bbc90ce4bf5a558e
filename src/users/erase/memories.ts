// A user's part in memory stores. Their own stores are records, and go with the others.
import { sql } from "kysely";
import type { Tx } from "../../db/database.ts";
import { notify } from "../../db/notices.ts";
import { selectRecords } from "../../tenants/records.ts";
import { changeStore, lockStore, redactVersions, removalTopic } from "../../workspace/memory/change-store.ts";
import type { Person } from "../person.ts";
import type { Batch, Progress } from "./step.ts";

/** For just before their own stores are deleted. An admin's session may have one mounted, or an answer about one be kept. */
export async function announceStoresGo(tx: Tx, { tenant, user }: Person): Promise<void> {
  const theirs = selectRecords(tx, tenant, "memory_store", { user, includeArchived: true }).clearSelect().select("id");
  await tx.updateTable("idempotency_keys").set({ response: null }).where("subject", "in", theirs).execute();
  for (const { id } of await theirs.execute()) await notify(tx, removalTopic(id));
}

/**
 * In each other store, deletes the memories that were only ever written for them, and redacts every version of theirs that is
 * not current. A current one that stays has others' words in it too, or was written by an admin for the tenant.
 */
export async function eraseMemories({ tx, tenant, user, alias }: Batch): Promise<Progress> {
  const next = await tx
    .selectFrom("memory_versions")
    .select(["store_id as id", "tenant_id"])
    .where("tenant_id", "=", tenant)
    .where((row) => row("user_id", "=", user).or("redacted_user_id", "=", user))
    .limit(1)
    .executeTakeFirst();
  if (!next) return "done";

  await lockStore(tx, next);
  const eraser = { user_id: alias, session_id: null, api_key_id: null, personal: false };
  // The deletions are in their name at first, so that the paths in them are redacted too.
  await changeStore(tx, next, { ...eraser, user_id: user }, (draft) => {
    for (const memory of draft.memories()) if (memory.personal && memory.user_id === user) draft.remove(memory);
  });
  await redactVersions(tx, next, sql`user_id = ${user}`, eraser);
  for (const column of ["user_id", "redacted_user_id"] as const)
    await tx
      .updateTable("memory_versions")
      .set(column, alias)
      .where("store_id", "=", next.id)
      .where(column, "=", user)
      .execute();
  return "more";
}
