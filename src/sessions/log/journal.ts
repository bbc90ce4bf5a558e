import type { Queries, Tx } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import type { Step } from "../../db/tables/calls.ts";
import type { Session } from "../session.ts";

export async function journalStep(tx: Tx, session: Session, step: Step): Promise<void> {
  await tx
    .insertInto("journal")
    .values({ session_id: session.id, step: json(step) })
    .execute();
}

export async function readJournal(queries: Queries, sessionId: string): Promise<Step[]> {
  const rows = await queries
    .selectFrom("journal")
    .select("step")
    .where("session_id", "=", sessionId)
    .orderBy("position")
    .execute();
  return rows.map(({ step }) => step);
}

/** The tool-use ids of a step's calls. */
export function callsOf(step: Pick<Step, "content">): string[] {
  return step.content.flatMap(({ type, id }) => (type === "tool_use" && id ? [id] : []));
}
