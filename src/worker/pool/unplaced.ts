import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";

/** Whether some session has waited for a worker so long that any with room would have taken it. */
export async function anyUnplaced(queries: Queries): Promise<boolean> {
  const waiting = await queries
    .selectFrom("sessions")
    .select("id")
    .where(sql<boolean>`due and holder is null and updated_at < now() - interval '1 second'`)
    .limit(1)
    .executeTakeFirst();
  return waiting !== undefined;
}
