import type { Tx } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { Principal } from "../db/tables/tenants.ts";
import { receiveEvents } from "../gate/receive-events.ts";
import type { ClientEvent, StoredEvent } from "../sessions/log/events.ts";
import { canSee, noSuchSession } from "../sessions/manage/find-sessions.ts";
import { lockSession } from "../sessions/session.ts";
import type { Services } from "./services.ts";

/** The one way in for a client's events, so that both routes to an approval apply the same checks. */
export type Receive = (
  tx: Tx,
  sender: Principal,
  sessionId: string,
  events: readonly ClientEvent[],
) => Promise<StoredEvent[]>;

export function receiver({ catalog: { agents }, db: { boss }, audit }: Services): Receive {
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
