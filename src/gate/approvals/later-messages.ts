// The messages that the agent had not been given when it asked for an approval, such as "do not refund".
import { type RawBuilder, sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";

/** Beside a row of `approvals`. One may have been sent before the request, and still have waited in the inbox. */
export const LATER_MESSAGES: RawBuilder<unknown> = sql`
  from events where events.session_id = approvals.session_id and events.type = 'user.message'
    and (coalesce(events.processed_at > approvals.created_at, true)
      or events.seq > (select seq from events asked where asked.session_id = approvals.session_id and asked.id = approvals.id))`;

/** The session must be locked, so that none arrives between this and the decision. */
export async function refuseUnseenMessages(queries: Queries, approvalId: string, seen: number): Promise<void> {
  const { rows } = await sql<{ count: number }>`
    select (select count(*)::int ${LATER_MESSAGES}) as count from approvals where id = ${approvalId}`.execute(queries);
  if ((rows[0]?.count ?? 0) <= seen) return;
  throw new Refusal(
    "conflict",
    "A message has been sent to this conversation since you read it, so nothing was changed. Read it, and decide again.",
  );
}
