// A turn that waits on a person is an open turn on an idle session. Whatever ends the wait makes it "running" again.

import type { PgBoss } from "pg-boss";
import type { Tx } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import { summonWorker } from "../dispatch/hold-jobs.ts";
import { SLOT_FREED } from "../dispatch/slots.ts";
import { appendEvents } from "../log/append-events.ts";
import type { StopReason } from "../log/events.ts";
import type { Session } from "../session.ts";
import { usageEvent } from "../spend/usage-totals.ts";
import { activeMs, markRunning } from "./turns.ts";

/** Whether its turn waits, and loses nothing by having no process. */
export function isParked({ turn, status }: Session): boolean {
  return turn !== null && status === "idle" && !turn.pinned;
}

/** Tells clients that a locked session's turn cannot go on without them. `pinned`: it needs its process meanwhile. */
export async function suspendTurn(tx: Tx, session: Session, stop_reason: StopReason, pinned: boolean): Promise<void> {
  if (!session.turn) return;
  const capped = stop_reason.type === "budget_reached";
  const active_ms = activeMs(session);
  await tx
    .updateTable("sessions")
    .set({ status: "idle", active_ms, capped, slot: pinned, turn: json({ ...session.turn, pinned, crashes: 0 }) })
    .where("id", "=", session.id)
    .returning(SLOT_FREED)
    .execute();
  await appendEvents(tx, session.id, [
    ...(capped ? [{ body: usageEvent({ ...session, active_ms }) }] : []),
    { body: { type: "session.status_idle", stop_reason, stop_details: null } },
  ]);
}

/** Has a worker look again at a locked session's open turn, since something that it may wait for has happened. */
export async function continueTurn(tx: Tx, boss: PgBoss, session: Session): Promise<void> {
  if (!session.turn) return;
  if (session.status === "idle") await markRunning(tx, session.id, session.turn);
  await summonWorker(tx, boss, session);
}
