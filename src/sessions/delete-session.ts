import { sql } from "kysely";
import type { Tx } from "../db/database.ts";
import { notice, notify } from "../db/notices.ts";
import { refuseIfRunning } from "./refuse-if-running.ts";
import type { Session } from "./session.ts";
import { DELETIONS_TOPIC, inboxTopic, streamTopic } from "./topics.ts";

/** Each takes two of the 1664 columns that a select may have. */
const SESSIONS_PER_STATEMENT = 500;

/** Deletes a locked session with its events and transcripts. */
export async function deleteSession(tx: Tx, session: Session): Promise<void> {
  refuseIfRunning(session, "deleted");
  await tx.deleteFrom("sessions").where("id", "=", session.id).execute();
  await tx
    .deleteFrom("transcripts")
    .where("project_key", "=", session.tenant_id)
    .where("session_id", "=", session.transcript_id)
    .execute();
  await announceDeleted(tx, [session]);
}

/** Tells the sessions' holders and streams, and every worker that may have their files. */
export async function announceDeleted(tx: Tx, sessions: readonly { id: string }[]): Promise<void> {
  for (let start = 0; start < sessions.length; start += SESSIONS_PER_STATEMENT) {
    const notices = sessions
      .slice(start, start + SESSIONS_PER_STATEMENT)
      .flatMap(({ id }) => [notice(inboxTopic(id)), notice(streamTopic(id))]);
    await sql`select ${sql.join(notices)}`.execute(tx);
  }
  await notify(tx, DELETIONS_TOPIC);
}
