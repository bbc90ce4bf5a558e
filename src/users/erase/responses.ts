import { sql } from "kysely";
import { hasField } from "../../db/json.ts";
import { erasedSessions } from "./sessions.ts";
import type { Batch, Progress } from "./step.ts";

/** The fields in which an answer names a user. */
const NAMING = ["user", "actor", "requested_by", "decided_by", "resolved_by"];

/** Erases what is kept for retries. */
export async function eraseResponses(batch: Batch): Promise<Progress> {
  const { tx, tenant, user } = batch;
  const sessions = erasedSessions(batch);
  const inTenant = sql<boolean>`(tenant_id = ${tenant} or (tenant_id = '' and subject = ${tenant}))`;
  // The keys go too, as a caller may have made one from the user's name.
  await sql`
    delete from idempotency_keys where ${inTenant} and (
      user_id = ${user} or about_user = ${user} or subject in (${sessions})
      or substring(response::text from '"session_id":"(sesn_[0-9a-f]+)"') in (${sessions}))`.execute(tx);
  // These were about another user, and a late retry must not repeat them.
  await tx
    .updateTable("idempotency_keys")
    .set({ response: null })
    .where(inTenant)
    .where(hasField("response", NAMING, user))
    .execute();
  return "done";
}
