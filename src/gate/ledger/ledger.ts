import type { Selectable } from "kysely";
import type { Outcome } from "../../config/policy-types.ts";
import type { Queries, Tx } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import type { CallResult, CallTables } from "../../db/tables/calls.ts";
import { appendEvents, type NewEvent, newEventId } from "../../sessions/log/append-events.ts";
import type { StoredEvent } from "../../sessions/log/events.ts";
import { isInterrupt, readInbox } from "../../sessions/log/inbox.ts";
import { runThread } from "../../sessions/threads/status.ts";
import { findThread } from "../../sessions/threads/thread.ts";
import { release } from "../allowances/totals.ts";
import { closeApproval } from "../approvals/approvals.ts";
import { isDelegation } from "../call-request.ts";
import { type AuditedTx, callEntry } from "./audited-tx.ts";
import { handOverEvents, isWithClient, resultEvent, useEvent } from "./call-events.ts";
import { endDelegation } from "./delegations.ts";
import { toldMeanwhile, toldResult } from "./results.ts";
import { listAsUnknown } from "./unknown-calls.ts";

// A transaction here must have locked the call's session.

export type Call = Selectable<CallTables["calls"]>;
export type CallKey = Pick<Call, "session_id" | "tool_use_id">;
export type NewCall = Omit<Call, "position" | "event_id" | "original_input" | "state" | "result" | "background">;

export function getCall(tx: Queries, { session_id, tool_use_id }: CallKey): Promise<Call> {
  return tx
    .selectFrom("calls")
    .selectAll()
    .where("session_id", "=", session_id)
    .where("tool_use_id", "=", tool_use_id)
    .executeTakeFirstOrThrow();
}

export function listCalls(tx: Tx, sessionId: string, turnId: string): Promise<Call[]> {
  return tx
    .selectFrom("calls")
    .selectAll()
    .where("session_id", "=", sessionId)
    .where("turn_id", "=", turnId)
    .orderBy("position")
    .execute();
}

/** The calls that a turn will take up again when it resumes. It needs no lock. */
export async function openCalls(
  queries: Queries,
  session_id: string,
  turn_id: string,
): Promise<Pick<Call, "server" | "tool">[]> {
  const unfinished = await queries
    .selectFrom("calls")
    .select(["server", "tool", "state", "effect", "subagent", "thread_id"])
    .where((row) => row.and({ session_id, turn_id }))
    .where("result", "is", null)
    .where("background", "is", null)
    .execute();
  return unfinished.filter(outlivesProcess);
}

/** An earlier release kept nothing from which a subagent could go on. */
export function outlivesProcess(call: Pick<Call, "state" | "effect" | "subagent" | "thread_id">): boolean {
  return (!call.subagent || call.thread_id !== null) && (call.state === "asked" || mayStart(call));
}

/** What the model is told of each of these calls, by tool-use id. One that is still open is left out. */
export async function toldResults(
  queries: Queries,
  sessionId: string,
  ids: readonly string[],
): Promise<Map<string, CallResult>> {
  if (ids.length === 0) return new Map();
  const calls = queries.selectFrom("calls").selectAll().where("session_id", "=", sessionId);
  const results = new Map<string, CallResult>();
  for (const call of await calls.where("tool_use_id", "in", ids).execute()) {
    if (call.background) results.set(call.tool_use_id, toldMeanwhile(call.background));
    else if (call.result) results.set(call.tool_use_id, toldResult({ ...call, result: call.result }));
  }
  return results;
}

/** Adds events about a call to the log, in its thread. */
export function logInThread(
  tx: Tx,
  { session_id, thread_id }: Call,
  events: readonly NewEvent[],
): Promise<StoredEvent[]> {
  return appendEvents(
    tx,
    session_id,
    events.map((event) => ({ ...event, thread_id })),
  );
}

/** The call's row, which is made if this is the first the ledger hears of it. */
export function openCall(tx: Tx, call: NewCall): Promise<Call> {
  return tx
    .insertInto("calls")
    .values({ ...call, input: json(call.input), state: "open" })
    .onConflict((conflict) =>
      conflict.columns(["session_id", "tool_use_id"]).doUpdateSet({ session_id: call.session_id }),
    )
    .returningAll()
    .executeTakeFirstOrThrow();
}

export function mayStart({ state, effect }: Pick<Call, "state" | "effect">): boolean {
  return state === "open" || state === "decided" || (state === "started" && effect !== "once");
}

/** An interrupt stops a turn or a thread's task, of which a call in the background is no longer a part. */
export async function isInterrupted(tx: Tx, call: Call): Promise<boolean> {
  if (call.background) return false;
  if (call.thread_id && !(await findThread(tx, call.session_id, call.thread_id))?.tool_use_id) return true;
  return (await readInbox(tx, call.session_id)).some(isInterrupt);
}

/** For `start` alone, which makes the checks. Gives the id of the call's tool-use event. */
export async function markStarted(
  { tx, audit }: AuditedTx,
  call: Call,
  details: Record<string, unknown>,
): Promise<string> {
  const event_id = (call.server !== "client" && call.event_id) || newEventId();
  await updateCall(tx, call, { state: "started", event_id });
  if (call.thread_id && !call.background) await runThread(tx, call.session_id, call.thread_id);
  if (call.server === "client") await logInThread(tx, call, handOverEvents(call, event_id));
  else if (!call.event_id) await logInThread(tx, call, [{ id: event_id, body: useEvent(call, "allow") }]);
  await audit(tx, callEntry(call, "call.started", details));
  return event_id;
}

/** Records how a call ended, and gives the call as it then stands. The first ending is final. */
export async function finishCall(
  audited: AuditedTx,
  call: Call,
  outcome: Outcome,
  result: CallResult,
): Promise<Call & { result: CallResult }> {
  if (call.result) return { ...call, result: call.result };
  const { tx, audit } = audited;
  const event_id = call.event_id ?? newEventId();
  if (call.event_id && !["succeeded", "failed"].includes(outcome)) await closeApproval(audited, call, "cancelled");
  await updateCall(tx, call, { state: outcome, event_id, result });
  if (isDelegation(call)) await endDelegation(tx, call, outcome);
  // A client's own event is its call's result.
  await logInThread(
    tx,
    call,
    isWithClient(call)
      ? []
      : [
          ...(call.event_id ? [] : [{ id: event_id, body: useEvent(call, "deny") }]),
          {
            body: resultEvent(
              call,
              event_id,
              result,
              outcome === "succeeded" || outcome === "failed" ? {} : { outcome },
            ),
          },
        ],
  );
  await audit(tx, callEntry(call, "call.finished", { outcome }));
  if (outcome === "unknown") await listAsUnknown(tx, call);
  if (outcome === "failed" && call.server === "app") await release(tx, call.id);
  return { ...call, state: outcome, event_id, result };
}

export async function updateCall(
  tx: Tx,
  call: CallKey,
  {
    result,
    input,
    original_input,
    ...fields
  }: Partial<Pick<Call, "state" | "event_id" | "result" | "input" | "original_input">>,
): Promise<void> {
  await tx
    .updateTable("calls")
    .set({
      ...fields,
      ...(result && { result: json(result) }),
      ...(input && { input: json(input) }),
      ...(original_input && { original_input: json(original_input) }),
    })
    .where("session_id", "=", call.session_id)
    .where("tool_use_id", "=", call.tool_use_id)
    .execute();
}
