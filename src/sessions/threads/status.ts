// The changes in a thread's status, each with its event. The session must be locked.
import { isDeepStrictEqual } from "node:util";
import { sql, type UpdateObject } from "kysely";
import type { Tx } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import type { Tables } from "../../db/tables/index.ts";
import type { Wait } from "../../db/tables/threads.ts";
import { appendEvents } from "../log/append-events.ts";
import type { RefusalDetails, StopReason, ThreadStatus } from "../log/events.ts";
import { busyThreads, findThread, type Thread } from "./thread.ts";

const NOW = sql<Date>`clock_timestamp()`;
const ACTIVE_MS = sql<number>`active_ms + coalesce(greatest(0, extract(epoch from ${NOW} - running_since) * 1000), 0)::bigint`;
const STOPPED = { active_ms: ACTIVE_MS, running_since: null };
const NO_TASK = { ...STOPPED, tool_use_id: null, step: null, waits_for: null };

/** For the statement that ends a turn. It finds a thread only if the turn's calls could not be closed. */
export const END_TASKS = sql`ended as (
  update threads set active_ms = ${ACTIVE_MS}, running_since = null, tool_use_id = null, step = null, waits_for = null
  where session_id = (select id from session) and tool_use_id is not null)`;

/** Does nothing to a thread that runs already, or has no task. */
export async function runThread(tx: Tx, sessionId: string, id: string): Promise<void> {
  const thread = await findThread(tx, sessionId, id);
  if (!thread?.tool_use_id || thread.running_since) return;
  await change(tx, thread, { running_since: NOW, waits_for: null }, { type: "session.thread_status_running" });
}

export async function holdThread(tx: Tx, sessionId: string, id: string, wait: Wait): Promise<void> {
  const thread = await findThread(tx, sessionId, id);
  if (!thread?.tool_use_id || isDeepStrictEqual(thread.waits_for, wait)) return;
  await change(tx, thread, { ...STOPPED, waits_for: json(wait) }, idle(wait));
}

export function endTask(tx: Tx, thread: Thread, stop: StopReason, details?: RefusalDetails | null): Promise<void> {
  return change(tx, thread, NO_TASK, idle(stop, details));
}

/** For a turn that has lost its process. Its threads run again as the next one takes them up. */
export async function rescheduleThreads(tx: Tx, sessionId: string): Promise<void> {
  for (const thread of await busyThreads(tx, sessionId)) {
    if (!thread.running_since) continue;
    await change(tx, thread, {}, { type: "session.thread_status_rescheduled" });
    await change(tx, thread, {}, { type: "session.thread_status_running" });
  }
}

/** For a thread with no task. Its events stay. */
export async function terminateThread(tx: Tx, thread: Thread): Promise<void> {
  await change(tx, thread, { archived_at: NOW }, { type: "session.thread_status_terminated" });
  await tx
    .deleteFrom("thread_exchanges")
    .where((row) => row.and({ session_id: thread.session_id, thread_id: thread.id }))
    .execute();
}

function idle(stop_reason: StopReason, stop_details: RefusalDetails | null = null): ThreadStatus {
  return { type: "session.thread_status_idle", stop_reason, stop_details };
}

async function change(
  tx: Tx,
  { session_id, id, agent }: Thread,
  columns: UpdateObject<Tables, "threads">,
  status: ThreadStatus,
): Promise<void> {
  await tx
    .updateTable("threads")
    .set({ ...columns, updated_at: NOW })
    .where((row) => row.and({ session_id, id }))
    .execute();
  const body = { ...status, session_thread_id: id, agent_name: agent.spec.name };
  await appendEvents(tx, session_id, [{ body, thread_id: id }]);
}
