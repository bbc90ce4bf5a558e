import type { PgBoss } from "pg-boss";
import type { Tx } from "../../db/database.ts";
import { emitWebhook } from "../../tenants/webhooks.ts";
import type { Session } from "../session.ts";
import { apply } from "../state/apply.ts";
import { refuseIfRunning } from "./refuse-if-running.ts";

/** Makes a locked session read-only for good. Archiving it again changes nothing. */
export async function archiveSession(tx: Tx, boss: PgBoss, session: Session): Promise<Session> {
  if (session.archived_at) return session;
  await refuseIfRunning(tx, session, "archived");
  await tx.deleteFrom("handoffs").where("session_id", "=", session.id).execute();
  await emitWebhook(tx, session.tenant_id, { type: "session.archived", id: session.id });
  return apply(tx, boss, session, { type: "archive" });
}
