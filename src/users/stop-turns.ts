import { type RawBuilder, sql } from "kysely";
import type { Audit } from "../audit/audit.ts";
import type { Database } from "../db/database.ts";
import { stopTurn } from "../gate/ledger/stop-turn.ts";
import { lockSession } from "../sessions/session.ts";
import { anySuspended } from "../tenants/suspensions.ts";
import { actedIn, type Person } from "./person.ts";

/** On a row of `sessions`. */
export const NOT_INTERRUPTED: RawBuilder<boolean> = sql`turn is not null and not exists (
  select from events where session_id = sessions.id and processed_at is null and type = 'user.interrupt')`;

/**
 * Stops every turn that runs on a suspended user's word, one to a transaction. Their queued messages end as each comes up.
 * If this is cut short, what is left can still start no call.
 */
export async function stopSuspendedTurns(
  db: Database,
  audit: Audit,
  { tenant, user }: Person,
  by: string,
): Promise<void> {
  const theirs = sql<boolean>`tenant_id = ${tenant} and ${NOT_INTERRUPTED} and ${actedIn("turn", user)}
    and ${anySuspended(tenant, [user])}`;
  for (const { id } of await db.queries.selectFrom("sessions").select("id").where(theirs).execute()) {
    await db.transaction(async (tx) => {
      const session = await lockSession(tx, tenant, id);
      const still = await tx.selectFrom("sessions").select("id").where("id", "=", id).where(theirs).executeTakeFirst();
      if (session && still) await stopTurn({ tx, audit }, db.boss, session, { tenant, user: by, roles: [] });
    });
  }
}
