import type { PgBoss } from "pg-boss";
import type { Tx } from "../../db/database.ts";
import type { Deferral } from "../../db/tables/calls.ts";
import { readInbox } from "../../sessions/log/inbox.ts";
import { withNotice } from "../../sessions/messages/notices.ts";
import type { Session } from "../../sessions/session.ts";
import { applyWrite } from "../../sessions/state/apply.ts";
import { backgroundOf } from "../../sessions/state/phase.ts";
import type { AuditedTx } from "../ledger/audited-tx.ts";
import { closeCall } from "../ledger/close-calls.ts";
import { type Call, getCall } from "../ledger/ledger.ts";
import { senderOf } from "./defer.ts";

/** Has the model hear how a call in the background has ended, and tell the user. A repeat does nothing. The session must be locked. */
export async function report(tx: Tx, boss: PgBoss, session: Session, call: Call): Promise<void> {
  if (!backgroundOf(session).some((each) => each.call === call.tool_use_id)) return;
  const sender = await senderOf(tx, session.id, call.background as Deferral);
  const { inbox, ...write } = withNotice(session, await readInbox(tx, session.id), sender);
  const changes = [{ type: "report", call: call.tool_use_id, note: call.id, inbox } as const, ...(write.changes ?? [])];
  await applyWrite(tx, boss, session, { ...write, changes });
}

/** Ends such a call, and begins no turn for it. The model hears of it with its next, unless it `knows`. */
export async function dropCall(
  audited: AuditedTx,
  boss: PgBoss,
  session: Session,
  key: Pick<Call, "session_id" | "tool_use_id">,
  { knows = false } = {},
): Promise<Session> {
  const { tx } = audited;
  const call = await getCall(tx, key);
  await closeCall(audited, call);
  const inbox = await readInbox(tx, session.id);
  const change = { type: "report", call: call.tool_use_id, note: knows ? undefined : call.id, inbox } as const;
  return (await applyWrite(tx, boss, session, { changes: [change] })).session;
}
