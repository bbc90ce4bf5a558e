// The person's side of a handoff.
import { sql } from "kysely";
import { Refusal } from "../../db/refusal.ts";
import { readInbox } from "../../sessions/log/inbox.ts";
import { refuseIfClosed } from "../../sessions/manage/refuse-if-running.ts";
import { answerWhatIsOpen } from "../../sessions/messages/notices.ts";
import { lockSession, type Session } from "../../sessions/session.ts";
import { stopTurn } from "../ledger/stop-turn.ts";
import { getHandoff } from "./handoffs.ts";
import { type Act, record } from "./record.ts";

/** From this commit on, the model is silent. A turn that is under way is interrupted. */
export async function takeConversation(act: Act, role: string, { takeOver }: { takeOver: boolean }): Promise<void> {
  const { tx, boss, by, name = null } = act;
  const { id: session_id, tenant_id } = act.session;
  refuseIfClosed(act.session);
  const from = (await getHandoff(tx, session_id))?.taken_by ?? undefined;
  if (from === by.user) return;
  if (from && !takeOver)
    throw new Refusal("conflict", `${from} has this conversation. To take it from them, send take_over: true.`);
  const taken = { taken_by: by.user, name, taken_at: sql<Date>`clock_timestamp()` };
  await tx
    .insertInto("handoffs")
    .values({ session_id, tenant_id, role, ...taken })
    .onConflict((conflict) => conflict.column("session_id").doUpdateSet(taken))
    .execute();

  if (act.session.turn) await stopTurn(act, boss, act.session, by);
  const session = (await lockSession(tx, tenant_id, session_id)) as Session;
  await record(
    { ...act, session },
    {
      action: "taken",
      details: { role, took_over: from ? true : undefined },
      body: { type: "session.updated", handoff: { status: "taken", name: act.name } },
      changes: [{ type: "hand off", inbox: await readInbox(tx, session_id) }],
    },
  );
}

export async function answerInPerson(act: Act, text: string): Promise<void> {
  const handoff = await getHandoff(act.tx, act.session.id);
  if (handoff?.taken_by !== act.by.user) {
    const holder = handoff?.taken_by ?? "The agent";
    throw new Refusal("conflict", `${holder} has this conversation, so your message was not sent. Take it first.`);
  }
  const body = {
    type: "agent.message" as const,
    content: [{ type: "text" as const, text }],
    person: { name: act.name },
  };
  await record(act, { action: "answered", details: { message: text }, body });
}

/** The model hears what was said with its next turn. That begins now if the customer still waits to hear something. */
export async function giveBack(act: Act): Promise<void> {
  const { tx, boss } = act;
  const handoff = await getHandoff(tx, act.session.id);
  if (!handoff?.taken_by)
    throw new Refusal("conflict", "The agent already has this conversation. Nothing was changed.");
  await tx.deleteFrom("handoffs").where("session_id", "=", handoff.session_id).execute();
  const session = await record(act, {
    action: "returned",
    details: { role: handoff.role },
    body: { type: "session.updated", handoff: { status: "returned", name: act.name } },
    changes: [{ type: "hand back" }],
  });
  await answerWhatIsOpen(tx, boss, session);
}
