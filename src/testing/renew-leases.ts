import { sql } from "kysely";
import type { Tx } from "../db/database.ts";
import { JOBS_SCHEMA } from "../db/open-database.ts";

/** Moves each mark that says "its holder still lives" along with the clock. */
export async function renewLeases(tx: Tx, ms: number): Promise<void> {
  const by = sql`${ms}::float8 * interval '1 ms'`;
  for (const statement of [
    sql`update ${sql.id(JOBS_SCHEMA, "job")} set started_on = started_on + ${by}, heartbeat_on = heartbeat_on + ${by},
      keep_until = keep_until + ${by} where state < 'completed'`,
    sql`update workers set seen_at = seen_at + ${by}`,
    sql`update package_installs set seen_at = seen_at + ${by} where state = 'installing'`,
    sql`update records set claimed_until = claimed_until + ${by} where claimed_until is not null`,
    sql`update blobs set pinned_at = pinned_at + ${by} where pins > 0`,
    // Ends the timer for statistics, which would spin if its time were suddenly weeks away.
    sql`select pg_stat_force_next_flush()`,
  ])
    await statement.execute(tx);
}
