import { sql } from "kysely";
import type { Tx } from "../../db/database.ts";
import { notice, notify } from "../../db/notices.ts";
import { emitWebhook } from "../../tenants/webhooks.ts";
import { deleteTree, inTree, SESSION_PARTS, sessionTree } from "../../workspace/trees.ts";
import type { Session } from "../session.ts";
import { DELETIONS_TOPIC, inboxTopic, streamTopic } from "../topics.ts";
import { refuseIfRunning } from "./refuse-if-running.ts";
import { disbandIfEmpty } from "./teams.ts";

/** Each takes two of the 1664 columns that a select may have. */
const SESSIONS_PER_STATEMENT = 500;

/** Deletes a locked session with its events, transcripts and files. */
export async function deleteSession(tx: Tx, session: Session): Promise<void> {
  await refuseIfRunning(tx, session, "deleted");
  await removeSession(tx, session);
}

/** The same, whatever it is doing. */
export async function removeSession(tx: Tx, session: Session): Promise<void> {
  const { id, tenant_id, user_id } = session;
  await tx.deleteFrom("sessions").where("id", "=", id).execute();
  await tx.insertInto("deleted_sessions").values({ id, tenant_id, user_id }).execute();
  await deleteTranscripts(tx, session);
  if (session.team_key) await disbandIfEmpty(tx, session.tenant_id, session.team_key);
  await emitWebhook(tx, session.tenant_id, { type: "session.deleted", id: session.id });
  await announceDeleted(tx, session.tenant_id, [session]);
}

/** Destroys a locked ephemeral session's transcripts and files, all but its outputs. */
export async function destroyWorkspace(tx: Tx, session: Session): Promise<void> {
  await deleteTranscripts(tx, session);
  for (const table of ["exchanges", "thread_exchanges", "mcp_listings"] as const)
    await tx.deleteFrom(table).where("session_id", "=", session.id).execute();
  await tx
    .deleteFrom("tree_entries")
    .where(inTree(sessionTree(session)))
    .where("path", "not like", "outputs/%")
    .execute();
  for (const part of SESSION_PARTS) await deleteTree(tx, sessionTree(session, part));
  await notify(tx, DELETIONS_TOPIC, session.tenant_id);
}

async function deleteTranscripts(tx: Tx, { id, tenant_id }: Session): Promise<void> {
  await tx
    .deleteFrom("transcripts")
    .where((row) => row.and({ project_key: tenant_id, session_id: id }))
    .execute();
}

/** Tells the sessions' holders and streams, and every worker that may have their files. */
export async function announceDeleted(tx: Tx, tenant: string, sessions: readonly { id: string }[]): Promise<void> {
  for (let start = 0; start < sessions.length; start += SESSIONS_PER_STATEMENT) {
    const notices = sessions
      .slice(start, start + SESSIONS_PER_STATEMENT)
      .flatMap(({ id }) => [notice(inboxTopic(id)), notice(streamTopic(id))]);
    await sql`select ${sql.join(notices)}`.execute(tx);
  }
  await notify(tx, DELETIONS_TOPIC, tenant);
}
