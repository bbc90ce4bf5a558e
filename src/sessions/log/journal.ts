import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import type { Step } from "../../db/tables/calls.ts";
import type { Write } from "../state/apply.ts";

/** The write that journals a step. */
export function journalStep(step: Step): Write {
  return {
    changes: [{ type: "step" }],
    parts: [sql`journalled as (insert into journal (session_id, step) select id, ${json(step)}::json from session)`],
  };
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
