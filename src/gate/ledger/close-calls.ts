import type { Outcome } from "../../config/policy-types.ts";
import type { CallResult } from "../../db/tables/calls.ts";
import { findTask } from "../../sessions/threads/steps.ts";
import { busyThreads } from "../../sessions/threads/thread.ts";
import { approvalsOf, closeApproval, pendingApprovals } from "../approvals/approvals.ts";
import { isDelegation } from "../call-request.ts";
import type { AuditedTx } from "./audited-tx.ts";
import { openClientCalls } from "./client-calls.ts";
import { type Call, finishCall, getCall, listCalls, outlivesProcess } from "./ledger.ts";
import { NOT_RUN, OUTCOME_UNKNOWN, refused, textOf, toldMeanwhile, toldResult } from "./results.ts";

const QUOTED_CHARS = 500;
const NOT_CONNECTED = refused("The tool stopped where it needed the user's credential, which they have not connected.");

/** Ends a call that will not be run, or not again. One that had started ends as unknown, unless it waits for a credential. */
export async function closeCall(
  audited: AuditedTx,
  call: Call,
  { outcome, result }: { outcome: Outcome; result: CallResult } = { outcome: "cancelled", result: NOT_RUN },
): Promise<CallResult> {
  const started = call.state === "started";
  if (started && isDelegation(call)) return closeDelegation(audited, call, "unknown");
  const last = started ? (await approvalsOf(audited.tx, call)).at(-1) : undefined;
  if (last?.request.stopped && last.status !== "allowed") {
    await closeApproval(audited, call, "cancelled");
    return toldResult(await finishCall(audited, call, "failed", outcome === "denied" ? result : NOT_CONNECTED));
  }
  return toldResult(await finishCall(audited, call, started ? "unknown" : outcome, started ? OUTCOME_UNKNOWN : result));
}

/**
 * Settles a turn's ledger once nothing of it is running, and gives each result by tool-use id. If the turn goes on,
 * calls that may still start stay open and have no result. Those in the background are left as they are.
 */
export async function closeCalls(
  audited: AuditedTx,
  sessionId: string,
  turnId: string,
  turn: "goes on" | "ends",
): Promise<Map<string, CallResult>> {
  const calls = await listCalls(audited.tx, sessionId, turnId);
  const results = new Map<string, CallResult>();
  for (const { tool_use_id, background } of calls) if (background) results.set(tool_use_id, toldMeanwhile(background));
  const settled = calls.filter((call) => !call.background && !(turn === "goes on" && outlivesProcess(call)));
  // A delegation closes whatever its subagent has open, so those calls go first.
  for (const call of settled.toSorted((a, b) => Number(isDelegation(a)) - Number(isDelegation(b))))
    results.set(call.tool_use_id, await closeCall(audited, call));
  return results;
}

/** Ends a subagent's task before it has reported, and tells its agent of each call that it made. */
export async function closeDelegation(
  audited: AuditedTx,
  call: Call,
  outcome: "unknown" | "cancelled",
): Promise<CallResult> {
  const task = await findTask(audited.tx, call.session_id, call.tool_use_id);
  const made = (await listCalls(audited.tx, call.session_id, call.turn_id)).filter(({ subagent, thread_id }) =>
    task ? thread_id === task.id : subagent === call.input.subagent_type,
  );
  const lines: string[] = [];
  for (const inner of made) {
    const result = textOf(inner.background ? toldMeanwhile(inner.background) : await closeCall(audited, inner));
    lines.push(
      `- ${inner.tool} ${JSON.stringify(inner.input).slice(0, QUOTED_CHARS)}: ${result.slice(0, QUOTED_CHARS)}`.toWellFormed(),
    );
  }
  const calls =
    lines.length > 0
      ? `These are all the calls that it made in this turn:\n${lines.join("\n")}`
      : "It had made no calls.";
  const result = refused(`The subagent was cut off before it could report, and was not run again. ${calls}`);
  return (await finishCall(audited, call, outcome, result)).result;
}

/** From this commit on, none of the open approvals can be given, nor the client's calls answered: of the turn, or of the whole session. */
export async function cancelWaitingCalls(audited: AuditedTx, sessionId: string, of: "turn" | "session"): Promise<void> {
  const waiting = await openClientCalls(audited.tx, sessionId);
  for (const approval of await pendingApprovals(audited.tx, sessionId))
    waiting.push(await getCall(audited.tx, approval));
  for (const call of waiting.toSorted((a, b) => a.position - b.position))
    if (of === "session" || !call.background) await closeCall(audited, call);
  if (of === "turn") return;
  // No worker will take the turn up again to do this.
  for (const { session_id, tool_use_id } of await busyThreads(audited.tx, sessionId))
    await closeDelegation(
      audited,
      await getCall(audited.tx, { session_id, tool_use_id: tool_use_id as string }),
      "cancelled",
    );
}
