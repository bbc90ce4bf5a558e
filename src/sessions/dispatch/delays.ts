import { sql } from "kysely";
import type { Database } from "../../db/database.ts";
import { lockSession } from "../session.ts";
import { apply } from "../state/apply.ts";

/** Has the turns go on whose delay is over. */
export async function resumeDelayed(db: Database): Promise<void> {
  const due = await db.queries
    .selectFrom("sessions")
    .select(["id", "tenant_id", "retry_at"])
    .where(sql<boolean>`retry_at <= now()`)
    .execute();
  for (const { id, tenant_id, retry_at } of due) {
    await db.transaction(async (tx) => {
      const session = await lockSession(tx, tenant_id, id);
      if (session && session.retry_at?.getTime() === retry_at?.getTime())
        await apply(tx, db.boss, session, { type: "retry" });
    });
  }
}
