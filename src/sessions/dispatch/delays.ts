// A turn that the provider has told to come back later. It is "rescheduling" meanwhile, with no process and no slot.
import { sql } from "kysely";
import type { Database, Tx } from "../../db/database.ts";
import { appendEvents } from "../log/append-events.ts";
import type { SessionError } from "../log/events.ts";
import { lockSession, type Session } from "../session.ts";
import { rescheduleTurn } from "../state/turns.ts";
import { summonWorker } from "./hold-jobs.ts";
import { SLOT_FREED } from "./slots.ts";

export interface Delay {
  ms: number;
  /** Tells clients what the turn waits for. */
  error: SessionError;
}

export async function delayTurn(tx: Tx, session: Session, { ms, error }: Delay): Promise<void> {
  if (!session.turn) return;
  await appendEvents(tx, session.id, [{ body: { type: "session.error", error } }]);
  await rescheduleTurn(
    tx,
    { ...session, turn: { ...session.turn, delays: (session.turn.delays ?? 0) + 1 } },
    "handover",
  );
  await tx
    .updateTable("sessions")
    .set({ retry_at: sql`clock_timestamp() + ${ms}::float8 * interval '1 ms'`, slot: false })
    .where("id", "=", session.id)
    .returning(SLOT_FREED)
    .execute();
}

/** Has the turns go on whose delay is over. */
export async function resumeDelayed(db: Database): Promise<void> {
  const over = sql<boolean>`retry_at <= now()`;
  const due = await db.queries.selectFrom("sessions").select(["id", "tenant_id"]).where(over).execute();
  for (const { id, tenant_id } of due) {
    await db.transaction(async (tx) => {
      const session = await lockSession(tx, tenant_id, id);
      const ended = await tx
        .updateTable("sessions")
        .set({ retry_at: null })
        .where("id", "=", id)
        .where(over)
        .executeTakeFirst();
      if (session && ended.numUpdatedRows > 0) await summonWorker(tx, db.boss, session);
    });
  }
}
