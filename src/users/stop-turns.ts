import { type RawBuilder, sql } from "kysely";
import type { PgBoss } from "pg-boss";
import type { Audit } from "../audit/audit.ts";
import type { Database } from "../db/database.ts";
import type { Principal } from "../db/tables/tenants.ts";
import type { AuditedTx } from "../gate/ledger/audited-tx.ts";
import { cancelWaitingCalls } from "../gate/ledger/close-calls.ts";
import { sendEvents } from "../sessions/messages/send-events.ts";
import { lockSession, type Session } from "../sessions/session.ts";
import { anySuspended } from "../tenants/suspensions.ts";
import { actedIn, type Person } from "./person.ts";

/** On a row of `sessions`. */
export const NOT_INTERRUPTED: RawBuilder<boolean> = sql`turn is not null and not exists (
  select from events where session_id = sessions.id and processed_at is null and type = 'user.interrupt')`;

/** Interrupts a locked session's turn, and cancels what waits in it. */
export async function stopTurn(audited: AuditedTx, boss: PgBoss, session: Session, sender: Principal): Promise<void> {
  await sendEvents(audited.tx, boss, session, sender, [{ type: "user.interrupt" }]);
  await cancelWaitingCalls(audited, session.id);
}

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
