import type { Database } from "../../db/database.ts";
import { deleteSession } from "./delete-session.ts";

const BATCH = 200;

/** Deletes sessions that have not changed for `retentionMs`, unless a turn or a call is open or about to be. */
export async function deleteExpiredSessions(db: Database, retentionMs: number): Promise<void> {
  const before = new Date(Date.now() - retentionMs);
  for (let count = BATCH; count === BATCH; ) {
    count = await db.transaction(async (tx) => {
      const expired = await tx
        .selectFrom("sessions")
        .selectAll()
        .where("updated_at", "<", before)
        .where("status", "in", ["idle", "terminated"])
        .where("turn", "is", null)
        .where("background", "is", null)
        .limit(BATCH)
        .forUpdate()
        .skipLocked()
        .execute();
      for (const session of expired) await deleteSession(tx, session);
      return expired.length;
    });
  }
}
