import type { Selectable } from "kysely";
import type { Tx } from "../db/database.ts";
import type { SessionTables } from "../db/tables/sessions.ts";

export type Session = Selectable<SessionTables["sessions"]>;

/** Every change to a session starts here, which is what orders its events and keeps its inbox and holder in step. */
export function lockSession(tx: Tx, tenantId: string, sessionId: string): Promise<Session | undefined> {
  return tx
    .selectFrom("sessions")
    .selectAll()
    .where("tenant_id", "=", tenantId)
    .where("id", "=", sessionId)
    .forNoKeyUpdate()
    .executeTakeFirst();
}
