// A tenant's `concurrent_turns`. A session that gets no slot lets go of its worker and waits in line in the database.

import { sql } from "kysely";
import type { Database, Tx } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import { notice } from "../../db/notices.ts";
import { lockSession, type Session } from "../session.ts";
import { SLOTS_TOPIC } from "../topics.ts";
import { summonWorker } from "./hold-jobs.ts";

const SLOT_LOCKS = 7400_0002;

/** Gives a locked session a slot if one is free and nobody has waited longer for it, and otherwise a place in line. */
export async function takeSlot(tx: Tx, session: Session): Promise<boolean> {
  if (session.slot) return true;
  const { id, tenant_id } = session;
  // Taking the lock is its own statement, so that the count below sees what the last holder of the lock did.
  const { rows } = await sql<{ limit: number }>`
    select (limits->>'concurrent_turns')::int as limit, pg_advisory_xact_lock(${sql.lit(SLOT_LOCKS)}, hashtext(id))::text
    from tenants where id = ${tenant_id} and limits->>'concurrent_turns' is not null`.execute(tx);
  const limit = rows[0]?.limit;
  const free =
    limit === undefined
      ? sql<boolean>`true`
      : sql<boolean>`${limit} > (select count(*) from sessions other where tenant_id = ${tenant_id} and (
          slot or queued_at < coalesce(sessions.queued_at, 'infinity')))`;
  const { slot } = await tx
    .updateTable("sessions")
    .set({
      turn: session.turn && json({ ...session.turn, runningSince: Date.now() }),
      slot: free,
      queued_at: sql`case when not ${free} then coalesce(queued_at, clock_timestamp()) end`,
    })
    .where("id", "=", id)
    .returning("slot")
    .executeTakeFirstOrThrow();
  return slot;
}

/** Sends a worker to each session that is first in line for a free slot. */
export async function callNextInLine(db: Database): Promise<void> {
  const { rows } = await sql<{ id: string; tenant_id: string }>`
    select next.id, tenants.id as tenant_id
    from tenants, lateral (
      select id, due from sessions where tenant_id = tenants.id and queued_at is not null order by queued_at
      limit (limits->>'concurrent_turns')::int
        - least((limits->>'concurrent_turns')::int, (select count(*) from sessions where tenant_id = tenants.id and slot))
    ) next
    where tenants.id in (select tenant_id from sessions where queued_at is not null) and not next.due`.execute(
    db.queries,
  );
  for (const { id, tenant_id } of rows) {
    await db.transaction(async (tx) => {
      const session = await lockSession(tx, tenant_id, id);
      if (session?.queued_at) await summonWorker(tx, db.boss, session);
    });
  }
}

/** For the statement that frees a session's slot. One that joins the line meanwhile sends a notice of its own. */
export const SLOT_FREED =
  sql`(select ${notice(SLOTS_TOPIC)}::text from sessions queued where queued.tenant_id = sessions.tenant_id and queued.queued_at is not null limit 1)`.as(
    "notice",
  );
