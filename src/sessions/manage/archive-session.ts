import { sql } from "kysely";
import type { Tx } from "../../db/database.ts";
import { notify } from "../../db/notices.ts";
import { emitWebhook } from "../../tenants/webhooks.ts";
import type { Session } from "../session.ts";
import { inboxTopic } from "../topics.ts";
import { refuseIfRunning } from "./refuse-if-running.ts";

/** Makes a locked session read-only for good. Archiving it again changes nothing. */
export async function archiveSession(tx: Tx, session: Session): Promise<Session> {
  if (session.archived_at) return session;
  await refuseIfRunning(tx, session, "archived");
  await emitWebhook(tx, session.tenant_id, { type: "session.archived", id: session.id });
  await notify(tx, inboxTopic(session.id));
  return tx
    .updateTable("sessions")
    .set({
      turn: null,
      slot: false,
      capped: false,
      archived_at: sql`clock_timestamp()`,
      updated_at: sql`clock_timestamp()`,
    })
    .where("id", "=", session.id)
    .returningAll()
    .executeTakeFirstOrThrow();
}
