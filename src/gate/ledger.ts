import type { Selectable } from "kysely";
import type { Tx } from "../db/database.ts";
import { newId } from "../db/ids.ts";
import { json } from "../db/json.ts";
import type { CallResult, CallTables, Outcome } from "../db/tables/calls.ts";
import { appendEvents, newEventId } from "../sessions/append-events.ts";
import { isInterrupt, readInbox } from "../sessions/inbox.ts";
import { resultEvent, useEvent } from "./call-events.ts";

// Every function here needs a transaction that has locked the call's session under a lease.

export type Call = Selectable<CallTables["calls"]>;
export type CallKey = Pick<Call, "session_id" | "tool_use_id">;
export type NewCall = CallKey & Pick<Call, "turn_id" | "server" | "tool" | "input" | "effect">;

export function findCall(tx: Tx, { session_id, tool_use_id }: CallKey): Promise<Call | undefined> {
  return tx
    .selectFrom("calls")
    .selectAll()
    .where("session_id", "=", session_id)
    .where("tool_use_id", "=", tool_use_id)
    .executeTakeFirst();
}

export function listCalls(tx: Tx, sessionId: string, turnId: string): Promise<Call[]> {
  return tx.selectFrom("calls").selectAll().where("session_id", "=", sessionId).where("turn_id", "=", turnId).execute();
}

/** The call's row, which is made if this is the first the ledger hears of it. */
export function openCall(tx: Tx, call: NewCall): Promise<Call> {
  return tx
    .insertInto("calls")
    .values({ ...call, id: newId("call"), input: json(call.input), state: "open" })
    .onConflict((conflict) =>
      conflict.columns(["session_id", "tool_use_id"]).doUpdateSet({ session_id: call.session_id }),
    )
    .returningAll()
    .executeTakeFirstOrThrow();
}

export function mayStart({ state, effect }: Call): boolean {
  return state === "open" || (state === "started" && effect !== "once");
}

/** The one way to "started". False if the ledger or a pending interrupt forbids it. */
export async function startCall(tx: Tx, call: Call): Promise<boolean> {
  if (!mayStart(call) || (await readInbox(tx, call.session_id)).some(isInterrupt)) return false;
  const event_id = call.event_id ?? newEventId();
  await updateCall(tx, call, { state: "started", event_id });
  if (!call.event_id) await appendEvents(tx, call.session_id, [{ id: event_id, body: useEvent(call, "allow") }]);
  return true;
}

/** Records how a call ended and gives back its result. The first ending stands. */
export async function finishCall(tx: Tx, call: Call, outcome: Outcome, result: CallResult): Promise<CallResult> {
  if (call.result) return call.result;
  const event_id = call.event_id ?? newEventId();
  await updateCall(tx, call, { state: outcome, event_id, result });
  await appendEvents(tx, call.session_id, [
    ...(call.event_id ? [] : [{ id: event_id, body: useEvent(call, "deny") }]),
    { body: resultEvent(call, event_id, result) },
  ]);
  return result;
}

async function updateCall(
  tx: Tx,
  call: CallKey,
  { result, ...fields }: Partial<Pick<Call, "state" | "event_id" | "result">>,
): Promise<void> {
  await tx
    .updateTable("calls")
    .set({ ...fields, ...(result && { result: json(result) }) })
    .where("session_id", "=", call.session_id)
    .where("tool_use_id", "=", call.tool_use_id)
    .execute();
}
