import { sql } from "kysely";
import type { PgBoss } from "pg-boss";
import type { Tx } from "../../db/database.ts";
import { hasField } from "../../db/json.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { newEventId } from "../log/append-events.ts";
import { type InboxItem, opensTurn, readInbox } from "../log/inbox.ts";
import type { Session } from "../session.ts";
import { applyWrite, type Write } from "../state/apply.ts";
import { isCallId } from "../state/idle.ts";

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

/**
 * Begins a turn in a locked session, if a call has ended unheard or nobody has answered its last message or notice. It runs as
 * whoever sent that. What the users in `gone` sent does not count. False if nothing is open.
 */
export async function answerWhatIsOpen(tx: Tx, boss: PgBoss, session: Session, gone: string[] = []): Promise<boolean> {
  const latest = tx
    .selectFrom("events")
    .select(["seq", "sender"])
    .where("session_id", "=", session.id)
    .orderBy("seq", "desc")
    .limit(1);
  const asked = await latest
    .where("type", "in", ["user.message", "session.notice"])
    .where(({ and, not }) => and(gone.map((user) => not(hasField("sender", ["user"], user)))))
    .executeTakeFirst();
  const answered = await latest
    .where("type", "=", "agent.message")
    .where("thread_id", "is", null)
    .where(sql<boolean>`body::text not like '%"stopped":true}'`)
    .executeTakeFirst();
  if (!asked?.sender || (asked.seq < (answered?.seq ?? 0) && !session.unheard?.some(isCallId))) return false;
  await applyWrite(tx, boss, session, withNotice(session, await readInbox(tx, session.id), asked.sender));
  return true;
}
