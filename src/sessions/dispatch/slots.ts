// A tenant's `concurrent_turns`. A session that gets no slot lets go of its worker and waits in line in the database.

import { sql } from "kysely";
import type { Database, Tx } from "../../db/database.ts";
import { lockSession, type Session } from "../session.ts";
import { apply } from "../state/apply.ts";

const SLOT_LOCKS = 7400_0002;

/** Whether a slot is free for a locked session, with nobody who has waited longer for it. That holds until the transaction ends. */
export async function slotIsFree(tx: Tx, { id, tenant_id, slot }: Session): Promise<boolean> {
  if (slot) return true;
  // Taking the lock is its own statement, so that the count below sees what the last holder of the lock did.
  const { rows } = await sql<{ limit: number }>`
    select (limits->>'concurrent_turns')::int as limit, pg_advisory_xact_lock(${sql.lit(SLOT_LOCKS)}, hashtext(id))::text
    from tenants where id = ${tenant_id} and limits->>'concurrent_turns' is not null`.execute(tx);
  if (!rows[0]) return true;
  const ahead = await sql<{ count: number }>`
    select count(*) from sessions where tenant_id = ${tenant_id} and (
      slot or queued_at < coalesce((select queued_at from sessions where id = ${id}), 'infinity'))`.execute(tx);
  return rows[0].limit > (ahead.rows[0]?.count ?? 0);
}

/** Sends a worker to each session that is first in line for a free slot. */
export async function callNextInLine(db: Database): Promise<void> {
  const { rows } = await sql<{ id: string; tenant_id: string }>`
    select next.id, tenants.id as tenant_id
    from tenants, lateral (
      select id, due, holder, background from sessions where tenant_id = tenants.id and queued_at is not null order by queued_at
      limit (limits->>'concurrent_turns')::int
        - least((limits->>'concurrent_turns')::int, (select count(*) from sessions where tenant_id = tenants.id and slot))
    ) next
    where tenants.id in (select tenant_id from sessions where queued_at is not null)
      -- A worker that runs a call in the background keeps its session, in line or not.
      and (not next.due or (next.holder is not null and next.background is not null))`.execute(db.queries);
  for (const { id, tenant_id } of rows) {
    await db.transaction(async (tx) => {
      const session = await lockSession(tx, tenant_id, id);
      if (session?.queued_at) await apply(tx, db.boss, session, { type: "summon" });
    });
  }
}
