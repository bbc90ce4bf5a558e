// A deleted skill version keeps its files for as long as any session pins it.
import { sql } from "kysely";
import type { Queries, Tx } from "../db/database.ts";
import type { Stored } from "../tenants/records.ts";
import { UNPINNED } from "../workspace/storage-use.ts";

/** For the transaction that deletes their records. */
export async function keepForSessions(tx: Tx, versions: readonly Stored<"skill_version">[]): Promise<void> {
  await tx
    .insertInto("deleted_skill_versions")
    .values(versions.map(({ id, tenant_id, body }) => ({ id, tenant_id, name: body.name })))
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** Removes the files that no session pins any more: one tenant's, or everyone's. Only a fork can pin one anew, while its source does. */
export async function removeUnpinnedSkills(queries: Queries, tenant?: string): Promise<void> {
  await sql`
    with removed as (
      delete from deleted_skill_versions
      where ${tenant === undefined ? sql`true` : sql`tenant_id = ${tenant}`} and ${UNPINNED} returning tenant_id, id
    )
    delete from trees where (tenant_id, id) in (select tenant_id, id from removed)`.execute(queries);
}
