import { type Expression, type SqlBool, sql } from "kysely";
import type { Database, Tx } from "../../db/database.ts";
import { lockSession, type Session } from "../../sessions/session.ts";
import { type Approval, getApproval } from "./approvals.ts";

const BATCH = 200;

/**
 * Hands a batch of the pending approvals that are `due` to `settle`, each in a transaction of its own and with its session
 * locked. One that was decided in the meantime is left out, so many workers can run this at once.
 */
export async function settlePending(
  db: Database,
  due: Expression<SqlBool>,
  settle: (tx: Tx, session: Session, approval: Approval) => Promise<unknown>,
): Promise<void> {
  const found = await db.queries
    .selectFrom("approvals")
    .select(["id", "tenant_id", "session_id"])
    .where(sql<boolean>`status = 'pending'`)
    .where(due)
    .limit(BATCH)
    .execute();
  for (const { id, tenant_id, session_id } of found) {
    await db.transaction(async (tx) => {
      const session = await lockSession(tx, tenant_id, session_id);
      const approval = session && (await getApproval(tx, tenant_id, id));
      if (session && approval?.status === "pending") await settle(tx, session, approval);
    });
  }
}
