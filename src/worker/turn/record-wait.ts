import type { PgBoss } from "pg-boss";
import type { Tx } from "../../db/database.ts";
import { pendingApprovals } from "../../gate/approvals/approvals.ts";
import { openClientCalls } from "../../gate/ledger/client-calls.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import type { StopReason } from "../../sessions/log/events.ts";
import { readRemainingBudget } from "../../sessions/spend/budget.ts";
import { apply } from "../../sessions/state/apply.ts";

/** Has the session wait for people or a budget. False if that wait has just ended, in which case its notice is on the way. */
export function recordWait(lease: Lease, boss: PgBoss, stop: StopReason, pinned: boolean): Promise<boolean> {
  return lease.write(async (tx, session) => {
    if (!(await stillWaits(tx, session.id, stop))) return false;
    await apply(tx, boss, session, { type: "wait", stop, pinned });
    return true;
  });
}

async function stillWaits(tx: Tx, sessionId: string, stop: StopReason): Promise<boolean> {
  if (stop.type !== "requires_action") return ((await readRemainingBudget(tx, sessionId)).nanosLeft ?? 1) <= 0;
  const pending = [
    ...(await pendingApprovals(tx, sessionId)).map(({ id }) => id),
    ...(await openClientCalls(tx, sessionId)).map(({ event_id }) => event_id),
  ];
  return stop.event_ids.every((id) => pending.includes(id));
}
