import type { PgBoss } from "pg-boss";
import type { Queries } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { ResultBlock } from "../../db/tables/calls.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { ClientResult, StoredEvent } from "../../sessions/log/events.ts";
import type { Session } from "../../sessions/session.ts";
import { apply } from "../../sessions/state/apply.ts";
import { limitResult } from "../../tools/limit-result.ts";
import type { AuditedTx } from "./audited-tx.ts";
import { type Call, finishCall, logInThread } from "./ledger.ts";

/** The calls that a session's client has been told to run and has not answered. */
export function openClientCalls(queries: Queries, sessionId: string): Promise<Call[]> {
  return queries
    .selectFrom("calls")
    .selectAll()
    .where((row) => row.and({ session_id: sessionId, server: "client", state: "started" }))
    .execute();
}

/** Records what a client's tool gave on a locked session, and has the turn go on. `content` is what the model gets of `body`. */
export async function answerCall(
  audited: AuditedTx,
  boss: PgBoss,
  session: Session,
  sender: Principal,
  body: ClientResult,
  content: ResultBlock[],
): Promise<StoredEvent> {
  const call = (await openClientCalls(audited.tx, session.id)).find(
    ({ event_id }) => event_id === body.custom_tool_use_id,
  );
  if (!call) {
    throw new Refusal(
      "conflict",
      `No call waits for a result under ${body.custom_tool_use_id}. Give the id of an agent.custom_tool_use event that is neither answered nor interrupted.`,
    );
  }
  const [event] = await logInThread(audited.tx, call, [{ body, sender }]);
  const result = limitResult({ content, isError: body.is_error });
  await finishCall(audited, call, body.is_error ? "failed" : "succeeded", result);
  await apply(audited.tx, boss, session, { type: "answer", call: call.tool_use_id });
  return event as StoredEvent;
}
