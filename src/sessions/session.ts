import { type Selectable, sql } from "kysely";
import type { Tx } from "../db/database.ts";
import type { SessionTables } from "../db/tables/sessions.ts";

export type Session = Selectable<SessionTables["sessions"]>;

/** A session as one commit left it. */
export type Versioned = Session & { version: string };

/** PostgreSQL marks each row with the transaction that wrote it, whichever release of Tenantry that came from. */
export const VERSION = sql<string>`xmin::text`.as("version");

/** A condition on a session's row: its tenant has no `concurrent_turns`, so there is always a slot. */
export const UNLIMITED = sql`not exists (
  select from tenants where id = sessions.tenant_id and limits->>'concurrent_turns' is not null)`;

/** A transaction that changes a session starts here, which is what orders its events and keeps its inbox and holder in step. */
export function lockSession(tx: Tx, tenantId: string, sessionId: string): Promise<Session | undefined> {
  return tx
    .selectFrom("sessions")
    .selectAll()
    .where("tenant_id", "=", tenantId)
    .where("id", "=", sessionId)
    .forNoKeyUpdate()
    .executeTakeFirst();
}
