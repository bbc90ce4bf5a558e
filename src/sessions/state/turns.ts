import { randomUUID } from "node:crypto";
import type { Tx } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import type { SessionStatus, Turn } from "../../db/tables/sessions.ts";
import { SLOT_FREED } from "../dispatch/slots.ts";
import { appendEvents } from "../log/append-events.ts";
import type { EventBody, RefusalDetails, SessionError, StopReason } from "../log/events.ts";
import { type InboxItem, isInterrupt, isMessage, markProcessed, readInbox } from "../log/inbox.ts";
import { destroyWorkspace } from "../manage/delete-session.ts";
import type { Session } from "../session.ts";
import { usageEvent } from "../spend/usage-totals.ts";

export interface Ending {
  stop: StopReason;
  error?: SessionError;
  /** Why the model refused. */
  details?: RefusalDetails | null;
  /** For an agent that has `output`. */
  output?: unknown;
}

export const COMPLETED: Ending = { stop: { type: "end_turn" } };

export function failure(message: string, type: SessionError["type"] = "unknown_error"): Ending {
  return { stop: { type: "retries_exhausted" }, error: { type, message, retry_status: { type: "exhausted" } } };
}

export async function saveTurn(tx: Tx, sessionId: string, turn: Turn, status?: SessionStatus): Promise<void> {
  await tx
    .updateTable("sessions")
    .set({ turn: json(turn), status, ...(status && { capped: false }) })
    .where("id", "=", sessionId)
    .execute();
}

/** Opens a turn on a locked session, for a message from its inbox. */
export async function beginTurn(tx: Tx, session: Session, message: InboxItem): Promise<Turn> {
  const turn = {
    id: randomUUID(),
    eventId: message.id,
    sender: message.sender,
    runningSince: Date.now(),
    activeBefore: session.active_ms,
    crashes: 0,
  };
  await markProcessed(tx, session.id, [message]);
  await markRunning(tx, session.id, turn);
  return turn;
}

export async function markRunning(tx: Tx, sessionId: string, turn: Turn): Promise<void> {
  await saveTurn(tx, sessionId, { ...turn, runningSince: Date.now() }, "running");
  await appendEvents(tx, sessionId, [{ body: { type: "session.status_running" } }]);
}

/** Records that the turn's process is gone and that the turn will go on in another. */
export async function rescheduleTurn(tx: Tx, session: Session, cause: "crash" | "handover"): Promise<void> {
  if (!session.turn) return;
  const crashes = session.turn.crashes + (cause === "crash" ? 1 : 0);
  // A dead worker's turn ran until its last event, as far as anyone knows.
  const active_ms = activeMs(session, cause === "crash" ? session.updated_at.getTime() : Date.now());
  await tx
    .updateTable("sessions")
    .set({ turn: json({ ...session.turn, crashes }), status: "rescheduling", capped: false, active_ms })
    .where("id", "=", session.id)
    .execute();
  if (session.status === "rescheduling") return;
  await appendEvents(tx, session.id, [{ body: { type: "session.status_rescheduled" } }]);
}

/** The session's running time. Waiting does not count, be it on a person, a budget, a slot or a worker. */
export function activeMs({ active_ms, turn, status, slot }: Session, until: number = Date.now()): number {
  return active_ms + (turn && slot && status === "running" ? Math.max(0, until - turn.runningSince) : 0);
}

/** How long the open turn has run. */
export function turnMs(session: Session): number {
  return activeMs(session) - (session.turn?.activeBefore ?? session.active_ms);
}

/** Closes the open turn of a locked session. Its transcript must already be stored. */
export async function endTurn(
  tx: Tx,
  session: Session,
  { stop, error, details = null, output }: Ending,
): Promise<void> {
  const inbox = await readInbox(tx, session.id);
  await markProcessed(tx, session.id, inbox.filter(isInterrupt).slice(0, 1));

  const active_ms = activeMs(session);
  const last = session.lifecycle === "ephemeral";
  if (last) await destroyWorkspace(tx, session);
  await tx
    .with("cleared", (query) => query.deleteFrom("journal").where("session_id", "=", session.id))
    .updateTable("sessions")
    .set({
      turn: null,
      status: last ? "terminated" : inbox.some(isMessage) ? "running" : "idle",
      active_ms,
      slot: false,
      queued_at: null,
      retry_at: null,
      capped: false,
    })
    .where("id", "=", session.id)
    .returning(SLOT_FREED)
    .execute();

  const bodies: EventBody[] = [
    ...(error ? [{ type: "session.error", error } as const] : []),
    usageEvent({ ...session, active_ms }),
    { type: "session.status_idle", stop_reason: stop, stop_details: details, output },
    ...(last ? [{ type: "session.status_terminated" } as const] : []),
  ];
  await appendEvents(
    tx,
    session.id,
    bodies.map((body) => ({ body })),
  );
}
