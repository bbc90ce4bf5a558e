import type { GateInput } from "../../config/policy-types.ts";
import type { Queries } from "../../db/database.ts";
import { inputDigest } from "../policy/input-digest.ts";
import type { Repeat } from "../policy/verdict.ts";
import { knownOutcome } from "./unknown-calls.ts";

/** Looks at the last identical call to have started in the session. */
export async function findRepeat(queries: Queries, sessionId: string, call: GateInput): Promise<Repeat> {
  const ofTool = queries
    .selectFrom("calls")
    .where((row) => row.and({ session_id: sessionId, server: call.server, tool: call.tool }));
  const firstUnknown = ofTool.select(({ fn }) => fn.min("position").as("position")).where("state", "=", "unknown");
  const since = await ofTool
    .select(["id", "server", "tool", "input", "original_input", "state"])
    .where("state", "in", ["unknown", "succeeded", "failed"])
    .where((row) => row.exists(firstUnknown.clearSelect().select("position")))
    .where("position", ">=", firstUnknown)
    .orderBy("position", "desc")
    .execute();
  const digest = inputDigest(call, "");
  const last = since.find((earlier) =>
    [earlier.input, earlier.original_input].some((input) => input && inputDigest({ ...earlier, input }, "") === digest),
  );
  if (last?.state !== "unknown") return undefined;
  const outcome = await knownOutcome(queries, last.id);
  return outcome === "failed" ? undefined : outcome;
}
