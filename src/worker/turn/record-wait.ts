import type { PgBoss } from "pg-boss";
import type { Tx } from "../../db/database.ts";
import type { Wait } from "../../db/tables/threads.ts";
import { pendingApprovals } from "../../gate/approvals/approvals.ts";
import { openClientCalls } from "../../gate/ledger/client-calls.ts";
import type { HeldTask } from "../../gate/phases.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import { readRemainingBudget } from "../../sessions/spend/budget.ts";
import { apply } from "../../sessions/state/apply.ts";
import { holdThread } from "../../sessions/threads/status.ts";
import { busyThreads } from "../../sessions/threads/thread.ts";

/** Has the session wait for people or a budget. False if that wait has just ended, in which case its notice is on the way. */
export function recordWait(lease: Lease, boss: PgBoss, stop: Wait): Promise<boolean> {
  return lease.write(async (tx, session) => {
    if (!(await stillWaits(tx, session.id, stop))) return false;
    for (const { id, running_since } of stop.type === "budget_reached" ? await busyThreads(tx, session.id) : [])
      if (running_since) await holdThread(tx, session.id, id, stop);
    await apply(tx, boss, session, { type: "wait", stop });
    return true;
  });
}

/** Makes the function that has threads wait for people, while others may go on. It writes nothing for a wait that it has seen. */
export function heldTaskRecorder(lease: Lease): (held: readonly HeldTask[]) => Promise<void> {
  const seen = new Map<string, string>();
  return async (held) => {
    for (const { task, event_ids } of held) {
      if (seen.get(task.thread) === event_ids.join()) continue;
      seen.set(task.thread, event_ids.join());
      const stop: Wait = { type: "requires_action", event_ids };
      await lease.write(async (tx, { id }) => {
        if (await stillWaits(tx, id, stop)) await holdThread(tx, id, task.thread, stop);
      });
    }
  };
}

async function stillWaits(tx: Tx, sessionId: string, stop: Wait): Promise<boolean> {
  if (stop.type !== "requires_action") return ((await readRemainingBudget(tx, sessionId)).nanosLeft ?? 1) <= 0;
  const pending = [
    ...(await pendingApprovals(tx, sessionId)).map(({ id }) => id),
    ...(await openClientCalls(tx, sessionId)).map(({ event_id }) => event_id),
  ];
  return stop.event_ids.every((id) => pending.includes(id));
}
