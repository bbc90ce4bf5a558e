import type { PgBoss } from "pg-boss";
import type { Agent } from "../agents/agent.ts";
import type { Audit } from "../audit/audit.ts";
import type { Tx } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { Principal } from "../db/tables/tenants.ts";
import { receiveEvents } from "../gate/receive-events.ts";
import type { Confirmation, StoredEvent, UserEvent } from "../sessions/events.ts";
import { canSee, noSuchSession } from "../sessions/find-sessions.ts";
import { lockSession } from "../sessions/session.ts";

/** The one way in for a client's events, so that both routes to an approval apply the same checks. */
export type Receive = (
  tx: Tx,
  sender: Principal,
  sessionId: string,
  events: readonly (UserEvent | Confirmation)[],
) => Promise<StoredEvent[]>;

export function receiver(agents: ReadonlyMap<string, Agent>, boss: PgBoss, audit: Audit): Receive {
  return async (tx, sender, sessionId, events) => {
    const session = await lockSession(tx, sender.tenant, sessionId);
    if (!session) throw noSuchSession(sessionId);
    if (!canSee(sender, session) && events.some(({ type }) => type !== "user.tool_confirmation")) {
      throw new Refusal("forbidden", "An approver may send only user.tool_confirmation to another user's session.");
    }
    return receiveEvents(
      { tx, audit },
      { boss, session, agent: agents.get(session.agent_id), decider: sender },
      events,
    );
  };
}
