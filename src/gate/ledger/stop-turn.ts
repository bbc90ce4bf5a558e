import type { PgBoss } from "pg-boss";
import type { Principal } from "../../db/tables/tenants.ts";
import { sendEvents } from "../../sessions/messages/send-events.ts";
import type { Session } from "../../sessions/session.ts";
import type { AuditedTx } from "./audited-tx.ts";
import { cancelWaitingCalls } from "./close-calls.ts";

/** Interrupts a locked session's turn, and cancels what waits in it. */
export async function stopTurn(audited: AuditedTx, boss: PgBoss, session: Session, sender: Principal): Promise<void> {
  await sendEvents(audited.tx, boss, session, sender, [{ type: "user.interrupt" }]);
  await cancelWaitingCalls(audited, session.id, "turn");
}
