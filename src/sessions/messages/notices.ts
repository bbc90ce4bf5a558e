import type { Principal } from "../../db/tables/tenants.ts";
import { newEventId } from "../log/append-events.ts";
import { type InboxItem, opensTurn } from "../log/inbox.ts";
import type { Session } from "../session.ts";
import type { Write } from "../state/apply.ts";

/**
 * The write that has the model hear a session's news unasked, in a turn that runs as `sender`, and the inbox after it. Any turn
 * hears all the news, so one that is queued will do. While a person has the conversation, the news waits.
 */
export function withNotice(
  session: Session,
  inbox: readonly InboxItem[],
  sender: Principal,
): Write & { inbox: readonly InboxItem[] } {
  if (session.handed_off || inbox.some(opensTurn)) return { inbox };
  const [id, body] = [newEventId(), { type: "session.notice" } as const];
  return {
    events: [{ id, body, sender, queued: true }],
    changes: [{ type: "message" }],
    inbox: [...inbox, { id, type: body.type, sender }],
  };
}
