import { textIn } from "../../clients/content.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { Message, StoredEvent } from "../../sessions/log/events.ts";
import { chatKey, findChat, messageEventId } from "../../sessions/manage/chats.ts";
import { withNotice } from "../../sessions/messages/notices.ts";
import { lockSession, type Session } from "../../sessions/session.ts";
import { applyWrite } from "../../sessions/state/apply.ts";
import { isClosed, phaseOf } from "../../sessions/state/phase.ts";
import { refuseUnstorable } from "../parse-json.ts";
import type { Receiver } from "../receive.ts";
import type { Services } from "../services.ts";
import { answersIn } from "./answers.ts";
import type { Ask } from "./ask.ts";
import { Lookups } from "./lookups.ts";
import { endOf, type Stretch } from "./reply-stream.ts";
import { sendMessage } from "./send-message.ts";

export interface Asking {
  sender: Principal;
  agent: string;
  ask: Ask;
  mayWrite(): Promise<void>;
}

export interface Accepted {
  /** Undefined for a chat that has no message yet. */
  session: Session | undefined;
  /** Whether the request added anything. If not, it is a retry or only wants to hear what goes on. */
  added: boolean;
  /** What answers it. Undefined if it names nothing that the chat has. */
  stretch?: Stretch;
}

/** All that has followed a message, to the end of what is under way. */
export async function replayFrom(lookups: Lookups, session: Session, { id, seq }: StoredEvent): Promise<Stretch> {
  const behindWait = await lookups.waitedAt(seq);
  return { after: seq, message: id, behindWait, replaysTo: session.last_seq, endsAt: endOf(session) };
}

/** Does what a front end's request asks for, once however often it is sent. */
export async function accept(services: Services, { prepare, receive }: Receiver, asking: Asking): Promise<Accepted> {
  const [{ db }, { sender, agent, ask, mayWrite }] = [services, asking];
  const { chat, message, tools } = ask;
  refuseUnstorable({ chat, message, tools });
  const key = chatKey(sender, agent, chat);
  const id = message && messageEventId(key, message.id);
  let found = await findChat(db.queries, key, id);
  const isNew = message !== undefined && !found?.seen;

  const answers = found ? await answersIn(db.queries, found, ask, { lenient: isNew }) : [];
  let answeredAt: number | undefined;
  if (found && answers.length > 0) {
    const [sessionId, prepared] = [found.id, await prepare(db.queries, sender, answers)];
    await mayWrite();
    answeredAt = await db.transaction(async (tx) => {
      // The same request may have been sent twice at once.
      const locked = await lockSession(tx, sender.tenant, sessionId);
      if (locked && (await answersIn(tx, locked, ask, { lenient: isNew })).length === 0) return undefined;
      return (await receive(tx, sender, sessionId, answers, prepared))[0]?.seq;
    });
  }
  // Answers that were no longer open may have been taken since the session was read.
  if (answers.length > 0 || (found && !isNew)) found = await findChat(db.queries, key, id);
  if (isNew && id) {
    const { session, seq } = await sendMessage(services, { sender, agent, key, id, message, tools, found, mayWrite });
    return { session, added: true, stretch: { after: seq, message: id, replaysTo: seq, endsAt: endOf(session) } };
  }
  if (found && answeredAt)
    return { session: found, added: true, stretch: { after: answeredAt - 1, replaysTo: 0, endsAt: endOf(found) } };
  if (!found || !message || !id) return { session: found, added: false };

  const lookups = new Lookups(db.queries, found.id);
  const known = (await lookups.event(id)) as StoredEvent;
  if (known.body.type !== "user.message" || textIn(known.body.content) !== textIn(message.content))
    throw new Refusal("conflict", "A message that was sent cannot be edited. Send the new text as a new message.");
  const session = await tryAgainIfFailed(services, lookups, found, { id, sender, mayWrite });
  return { session, added: false, stretch: await replayFrom(lookups, session, known) };
}

/** A front end's "try again" sends the last message once more. The model gets another turn, and no second message. */
async function tryAgainIfFailed(
  { db }: Services,
  lookups: Lookups,
  session: Session,
  { id, sender, mayWrite }: Pick<Asking, "sender" | "mayWrite"> & { id: string },
): Promise<Session> {
  if (phaseOf(session) !== "idle" || isClosed(session)) return session;
  const [last, idle] = [
    await lookups.last<StoredEvent<Message>>("user.message"),
    await lookups.last("session.status_idle"),
  ];
  if (
    last?.id !== id ||
    idle?.body.type !== "session.status_idle" ||
    idle.body.stop_reason.type !== "retries_exhausted"
  )
    return session;
  // Once the model has answered the message, what failed came later, and must not have it done again.
  const answered = ((await lookups.last("agent.message"))?.seq ?? 0) > last.seq;
  await mayWrite();
  return db.transaction(async (tx) => {
    const locked = await lockSession(tx, session.tenant_id, session.id);
    if (locked?.last_seq !== session.last_seq || locked.handed_off) return locked ?? session;
    const { events, changes = [] } = withNotice(locked, [], sender);
    const notes = [...(answered ? [] : [id]), idle.id].map((each) => ({ type: "note", id: each }) as const);
    return (await applyWrite(tx, db.boss, locked, { events, changes: [...notes, ...changes] })).session;
  });
}
