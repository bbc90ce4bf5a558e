import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { Reach } from "../../tenants/reach.ts";
import { identitiesOf } from "../../tenants/roles.ts";
import { anySuspended } from "../../tenants/suspensions.ts";
import { inTheirQueue } from "../handoffs/handoffs.ts";
import { visibleTo, waitsFor } from "./scope.ts";

/** A message in any other is found by the next regular look. */
const MAX_WATCHED_SESSIONS = 500;

/** Approvals are those of every tenant in `reach`, and handoffs those of the principal's. */
export interface Viewer {
  principal: Principal;
  reach: Reach;
}

export interface Summary {
  /** How many wait for the viewer. */
  approvals: number;
  handoffs: number;
  /** Changes with any open approval or handoff that they see, and with the log of a session that has such an approval. */
  version: string;
  /** The first of those sessions. */
  sessions: string[];
  /** Whether they are in good standing in any of the tenants that were asked about. */
  standsIn: boolean;
}

export async function readSummary(queries: Queries, { principal, reach }: Viewer, tenants: string[]): Promise<Summary> {
  const { rows } = await sql<Summary>`
    with pending as (
      select session_id, position, ${waitsFor(reach)} as waits,
        concat_ws(' ', id, xmin, (select last_seq from sessions where sessions.id = session_id)) as version
      from approvals where status = 'pending' and ${visibleTo(reach)}
    ), queue as (
      select taken_by is null as waits, concat_ws(' ', session_id, xmin) as version from handoffs where ${inTheirQueue(principal)}
    )
    select (select count(*)::int from pending where waits) as approvals,
      (select count(*)::int from queue where waits) as handoffs,
      (select coalesce(sum(hashtextextended(version, 0)), 0)::text
        from (select version from pending union all select version from queue) as open) as version,
      array(select session_id from pending group by session_id order by min(position) limit ${MAX_WATCHED_SESSIONS}) as sessions,
      exists (select from unnest(${tenants}::text[]) as asked (id)
        where not ${anySuspended(sql.ref("asked.id"), identitiesOf(principal))}) as "standsIn"`.execute(queries);
  return rows[0] as Summary;
}
