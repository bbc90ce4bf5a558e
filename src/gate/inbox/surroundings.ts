import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { type Approval, revisionOf } from "../approvals/approvals.ts";
import { LATER_MESSAGES } from "../approvals/later-messages.ts";

/** What a card shows of an approval that its row does not hold. The numbers are null once it has closed. */
export interface Surroundings {
  tenant_name: string;
  last_seq: number | null;
  /** How many of the session's messages the agent had not been given when it asked. */
  messages_since: number | null;
  /** The call's, if an edit has replaced the approval's. */
  first_input: Record<string, unknown> | null;
}

/** By each approval's id. One that was deleted meanwhile is missing. */
export async function surroundingsOf(queries: Queries, approvals: Approval[]): Promise<Map<string, Surroundings>> {
  const revised = approvals.filter((approval) => revisionOf(approval) > 1).map(({ id }) => id);
  const { rows } = await sql<Surroundings & { id: string }>`
    select approvals.id, tenants.name as tenant_name, sessions.last_seq::int,
      case when sessions.id is not null then (select count(*)::int ${LATER_MESSAGES}) end as messages_since,
      (select original_input from calls where (session_id, tool_use_id) = (approvals.session_id, approvals.tool_use_id)
        and approvals.id = any(${revised}::text[])) as first_input
    from approvals join tenants on tenants.id = approvals.tenant_id
    left join sessions on sessions.id = approvals.session_id and approvals.status = 'pending'
    where approvals.id = any(${approvals.map(({ id }) => id)}::text[])`.execute(queries);
  return new Map(rows.map(({ id, ...surroundings }) => [id, surroundings]));
}
