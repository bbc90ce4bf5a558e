import type { PgBoss } from "pg-boss";
import type { Principal } from "../../db/tables/tenants.ts";
import { newEventId } from "../../sessions/log/append-events.ts";
import type { EventBody } from "../../sessions/log/events.ts";
import type { Session } from "../../sessions/session.ts";
import { applyWrite } from "../../sessions/state/apply.ts";
import type { Change } from "../../sessions/state/change.ts";
import type { AuditedTx } from "../ledger/audited-tx.ts";

/** One person's act on a handoff. */
export interface Act extends AuditedTx {
  boss: PgBoss;
  /** Locked. */
  session: Session;
  by: Principal;
  /** What their sign-in calls them. It is never theirs to type. */
  name?: string | undefined;
}

interface Entry {
  action: "requested" | "cancelled" | "taken" | "answered" | "returned";
  details: Record<string, unknown>;
  body: EventBody;
  /** Whether the model knows already. */
  known?: boolean;
  changes?: Change[];
}

/** Puts an act in the session's log and the audit log, and among what the model is to hear. Gives the session as it then stands. */
export async function record({ tx, audit, boss, session, by }: Act, entry: Entry): Promise<Session> {
  const [id, { action, details, body, known, changes = [] }] = [newEventId(), entry];
  const written = await applyWrite(tx, boss, session, {
    events: [{ id, body, sender: by }],
    changes: [...(known ? [] : [{ type: "note", id } as const]), ...changes],
  });
  await audit(tx, {
    tenant: session.tenant_id,
    action: `handoff.${action}`,
    actor: by.user,
    session_id: session.id,
    details: { user: session.user_id, via: by.via, ...details },
  });
  return written.session;
}
