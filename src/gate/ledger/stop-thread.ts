// Stopping one thread of a locked session. The turn goes on, and its worker stops the subagent on hearing of it.
import type { PgBoss } from "pg-boss";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { appendEvents } from "../../sessions/log/append-events.ts";
import type { StoredEvent } from "../../sessions/log/events.ts";
import { refuseIfClosed } from "../../sessions/manage/refuse-if-running.ts";
import type { Session } from "../../sessions/session.ts";
import { apply } from "../../sessions/state/apply.ts";
import { terminateThread } from "../../sessions/threads/status.ts";
import type { Thread } from "../../sessions/threads/thread.ts";
import type { AuditedTx } from "./audited-tx.ts";
import { closeDelegation } from "./close-calls.ts";
import { getCall } from "./ledger.ts";

export async function interruptThread(
  audited: AuditedTx,
  boss: PgBoss,
  { session, thread }: { session: Session; thread: Thread },
  sender: Principal,
): Promise<StoredEvent[]> {
  refuseIfClosed(session);
  if (thread.archived_at) throw new Refusal("invalid", `Thread ${thread.id} is archived, so it has nothing to stop.`);
  const body = { type: "user.interrupt", session_thread_id: thread.id } as const;
  const stored = await appendEvents(audited.tx, session.id, [{ body, sender, thread_id: thread.id }]);
  await stopTask(audited, boss, session, thread);
  return stored;
}

/** One that waits is stopped first. Archiving it again changes nothing. */
export async function archiveThread(audited: AuditedTx, boss: PgBoss, session: Session, thread: Thread): Promise<void> {
  if (thread.archived_at) return;
  refuseIfClosed(session);
  if (thread.running_since)
    throw new Refusal(
      "conflict",
      `Thread ${thread.id} is running and cannot be archived. Send a user.interrupt event with its session_thread_id first.`,
    );
  await stopTask(audited, boss, session, thread);
  await terminateThread(audited.tx, thread);
}

async function stopTask(audited: AuditedTx, boss: PgBoss, session: Session, { tool_use_id }: Thread): Promise<void> {
  if (!tool_use_id) return;
  await closeDelegation(audited, await getCall(audited.tx, { session_id: session.id, tool_use_id }), "cancelled");
  await apply(audited.tx, boss, session, { type: "answer" });
}
