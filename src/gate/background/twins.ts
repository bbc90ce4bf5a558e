// A model that is asked "any news?" tends to make its call again.
import { sql } from "kysely";
import type { Tx } from "../../db/database.ts";
import type { Session } from "../../sessions/session.ts";
import { backgroundOf } from "../../sessions/state/phase.ts";
import type { Call } from "../ledger/ledger.ts";
import { inputDigest } from "../policy/input-digest.ts";
import type { Objection } from "../policy/verdict.ts";

const MAX_WAITING = 100;
const rule = "in_background";

/** Objects to a call that is the same as one in the background, or as one whose outcome the model has yet to hear. */
export async function objectToTwin(tx: Tx, session: Session, call: Call): Promise<Objection | undefined> {
  const [waiting, unheard] = [backgroundOf(session).map((each) => each.call), session.unheard ?? []];
  if (call.background || waiting.length + unheard.length === 0) return undefined;
  const { session_id, server, tool } = call;
  const others = await tx
    .selectFrom("calls")
    .select(["id", "input", "original_input", "state"])
    .where((row) => row.and({ session_id, server, tool }))
    .where(sql<boolean>`(tool_use_id = any(${waiting}::text[]) or id = any(${unheard}::text[]))`)
    .execute();
  const digest = inputDigest(call, "");
  const twin = others.find(({ input, original_input }) =>
    [input, original_input].some((each) => each && inputDigest({ server, tool, input: each }, "") === digest),
  );
  if (!twin) return undefined;
  const state = twin.state === "asked" ? "still waits" : "is being dealt with";
  return {
    rule,
    outcome: "cancelled",
    deny: `Not asked for again: the same call (${twin.id}) ${state}. A notice will say how it ends.`,
  };
}

/** For a call that is about to go to the background. Calls that are made side by side were each judged alone. */
export async function objectToWait(tx: Tx, session: Session, call: Call): Promise<Objection | undefined> {
  if (call.background || backgroundOf(session).length < MAX_WAITING) return objectToTwin(tx, session, call);
  return { rule, deny: `Not run: ${MAX_WAITING} calls of this conversation already wait. Some must be decided first.` };
}
