import { sql } from "kysely";
import type { Database } from "../../db/database.ts";
import { deleteExpiredVersions } from "../../workspace/memory/change-store.ts";

/** Rids the embedded database's files of redacted text, and removes versions that have been kept long enough. */
export function historyTidier(db: Database): () => Promise<void> {
  /** It starts at 0, since the last server may have stopped before it got to its latest redactions. */
  let scrubbedUpTo = 0;
  return async () => {
    if (db.embedded) {
      const { latest } = await db.queries
        .selectFrom("memory_versions")
        .select(sql<Date | null>`max(redacted_at)`.as("latest"))
        .where("redacted_user_id", "is not", null)
        .executeTakeFirstOrThrow();
      // Not at each redaction, as it holds up every query.
      if (latest && latest.getTime() > scrubbedUpTo) {
        await db.scrub();
        scrubbedUpTo = latest.getTime();
      }
    }
    await deleteExpiredVersions(db.queries);
  };
}
