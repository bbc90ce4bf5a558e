import { Refusal } from "../db/refusal.ts";
import { appendEvents } from "../sessions/log/append-events.ts";
import type { ClientEvent, StoredEvent, UserEvent } from "../sessions/log/events.ts";
import { isInterrupt } from "../sessions/log/inbox.ts";
import { sendEvents } from "../sessions/messages/send-events.ts";
import { lockSession, type Session } from "../sessions/session.ts";
import { pendingApprovals } from "./approvals/approvals.ts";
import { type Deciding, decide } from "./approvals/decide.ts";
import type { AuditedTx } from "./ledger/audited-tx.ts";
import { answerCall, openClientCalls } from "./ledger/client-calls.ts";
import { closeCall } from "./ledger/close-calls.ts";
import { getCall } from "./ledger/ledger.ts";

/** Acts on what a client sends to a locked session, in order: decisions here and now, the rest through the inbox. */
export async function receiveEvents(
  audited: AuditedTx,
  deciding: Deciding,
  events: readonly ClientEvent[],
): Promise<StoredEvent[]> {
  const { boss, decider: sender } = deciding;
  let unchanged: Session | undefined = deciding.session;
  const current = async (): Promise<Session> => {
    const session = unchanged ?? (await lockSession(audited.tx, deciding.session.tenant_id, deciding.session.id));
    unchanged = undefined;
    return session as Session;
  };
  const send = async (event: UserEvent): Promise<StoredEvent[]> => {
    const stored = await sendEvents(audited.tx, boss, await current(), sender, [event]);
    if (isInterrupt(event)) await cancelWaitingCalls(audited, deciding.session.id);
    return stored;
  };

  const stored: StoredEvent[] = [];
  for (const event of events) {
    if (event.type === "user.custom_tool_result")
      stored.push(await answerCall(audited, boss, await current(), sender, event));
    else if (event.type === "system.message") {
      if (stored.at(-1)?.body.type !== "user.message")
        throw new Refusal("invalid", "A system.message must come right after a user.message, in the same request.");
      stored.push(...(await appendEvents(audited.tx, deciding.session.id, [{ body: event, sender }])));
    } else if (event.type !== "user.tool_confirmation") stored.push(...(await send(event)));
    else {
      stored.push(await decide(audited, { ...deciding, session: await current() }, event));
      if (event.interrupt) await send({ type: "user.interrupt" });
    }
  }
  return stored;
}

/** From this commit on, none of the session's open approvals can be given, nor its client's calls answered. */
export async function cancelWaitingCalls(audited: AuditedTx, sessionId: string): Promise<void> {
  for (const approval of await pendingApprovals(audited.tx, sessionId))
    await closeCall(audited, await getCall(audited.tx, approval));
  for (const call of await openClientCalls(audited.tx, sessionId)) await closeCall(audited, call);
}
