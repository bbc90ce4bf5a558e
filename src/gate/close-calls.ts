import type { Tx } from "../db/database.ts";
import type { CallResult } from "../db/tables/calls.ts";
import { type Call, finishCall, listCalls, mayStart } from "./ledger.ts";
import { NOT_RUN, OUTCOME_UNKNOWN } from "./results.ts";

/** Ends a call that will not be run, or not again, with what is true of it. */
export function closeCall(tx: Tx, call: Call): Promise<CallResult> {
  return call.state === "started"
    ? finishCall(tx, call, "unknown", OUTCOME_UNKNOWN)
    : finishCall(tx, call, "cancelled", NOT_RUN);
}

/**
 * Settles a turn's ledger once nothing of it is running, and gives each result by tool-use id. If the turn goes on,
 * calls that may still start stay open and have no result.
 */
export async function closeCalls(
  tx: Tx,
  sessionId: string,
  turnId: string,
  turn: "goes on" | "ends",
): Promise<Map<string, CallResult>> {
  const results = new Map<string, CallResult>();
  for (const call of await listCalls(tx, sessionId, turnId)) {
    if (turn === "goes on" && mayStart(call)) continue;
    results.set(call.tool_use_id, await closeCall(tx, call));
  }
  return results;
}
