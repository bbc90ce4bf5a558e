// What a thread's model requests leave on its row.
import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import type { Step } from "../../db/tables/calls.ts";
import { countsOf, type MeteredRequest } from "../spend/meter.ts";
import type { Write } from "../state/apply.ts";

/** A thread, and the call that gave it the task that it is on. */
export interface Task {
  thread: string;
  toolUseId: string;
}

/** The write that adds a request to its thread's usage, and journals its step unless the task has ended. */
export function recordInThread({ thread, toolUseId }: Task, request: MeteredRequest, step: Step | undefined): Write {
  const set = Object.entries(countsOf(request)).map(
    ([name, count]) => sql`${sql.id(name)} = ${sql.id(name)} + ${count}`,
  );
  if (step) set.push(sql`step = case when tool_use_id = ${toolUseId} then ${json(step)}::json else step end`);
  return {
    changes: step ? [{ type: "step" }] : [],
    parts: [
      sql`threaded as (update threads set ${sql.join(set)}, updated_at = clock_timestamp()
        where session_id = (select id from session) and id = ${thread})`,
    ],
  };
}

/** The thread that is on a call's task, and its last step there. */
export function findTask(
  queries: Queries,
  session_id: string,
  tool_use_id: string,
): Promise<{ id: string; step: Step | null } | undefined> {
  const threads = queries.selectFrom("threads").select(["id", "step"]);
  return threads.where((row) => row.and({ session_id, tool_use_id })).executeTakeFirst();
}
