// What came of a session last. It is read from the log and the ledger, so a turn writes nothing for it, and it holds for a session
// that any release ran. Events are matched as text, since PostgreSQL's JSON operators refuse a NUL.
import { type RawBuilder, sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { SESSION_NANOS_LEFT } from "../spend/budget.ts";

/** The columns of `sessions` that an outcome depends on, besides its id. */
export const OUTCOME_COLUMNS = sql`status, capped, handed_off, budget_cents, cost_nanos`;

const BUDGETS = ["over_session_budget", "over_tenant_budget"];

const stopsWith = (event: string, reason: string): RawBuilder<boolean> =>
  sql`starts_with(${sql.ref(`${event}.body`)}::text, ${sql.lit(`{"type":"session.status_idle","stop_reason":{"type":"${reason}"`)})`;

/** The last end of a turn that passes `test`. Of the idle events, only that and a stop at a budget come after the usage. */
const lastEnd = (test: RawBuilder<unknown>): RawBuilder<unknown> => sql`
  from events idle
  where idle.session_id = sessions.id and idle.type = 'session.status_idle' and ${test}
    and not ${stopsWith("idle", "budget_reached")}
    and (select type from events where session_id = sessions.id and seq = idle.seq - 1) = 'session.usage'
  order by idle.seq desc limit 1`;

/** What a call in the background gave between two turns counts for the later one, in which the model hears of it. */
const SINCE_TURN_BEFORE = sql`from events where session_id = sessions.id
  and seq > coalesce((select idle.seq ${lastEnd(sql`idle.seq < ended.seq`)}), 0)`;

/** A release that wrote no `turns_left` did not mark an interrupted end either. */
const WAS_INTERRUPTED = sql`case when strpos(ended.body::text, '"turns_left":') > 0
  then ended.body::text like '%,"stopped":true}'
  else (select type ${SINCE_TURN_BEFORE} and seq < ended.seq and type in ('user.message', 'user.interrupt')
    order by seq desc limit 1) = 'user.interrupt' end`;

/** "unknown" comes before "failed". An admin's finding takes the place of "unknown". */
const TOOL_FAULT = sql`(
  select 'tool_' || max(coalesce(found.outcome, calls.state)) from calls left join unknown_calls found using (id)
  where calls.session_id = sessions.id and calls.state in ('failed', 'unknown') and found.outcome is distinct from 'succeeded'
    and (select true ${SINCE_TURN_BEFORE} and type like '%tool_result' and strpos(body::text, calls.event_id) > 0 limit 1))`;

// Not `exists`, which the planner may turn into one pass over every tenant's rows.
const LAST_OUTCOME = sql<string | null>`case
  when sessions.capped then case when ${SESSION_NANOS_LEFT} <= 0 then 'over_session_budget' else 'over_tenant_budget' end
  when sessions.handed_off then 'with_person'
  when (select true from approvals where session_id = sessions.id and status = 'pending' limit 1)
    or (select true from handoffs where session_id = sessions.id) then 'waiting_for_person'
  when (select true from calls where session_id = sessions.id and server = 'client' and state = 'started' limit 1)
    then 'waiting_for_client'
  when sessions.status in ('running', 'rescheduling') then null
  else (
    select case
      when (select true from events where session_id = sessions.id and seq > coalesce(ended.seq, 0)
        and type = 'session.status_running' limit 1) then 'interrupted'
      when ended.seq is null then null
      when ${stopsWith("ended", "retries_exhausted")} then 'failed'
      when ${stopsWith("ended", "refusal")} then 'refused'
      when ${WAS_INTERRUPTED} then 'interrupted'
      else coalesce(${TOOL_FAULT}, 'answered') end
    from (select) one left join (select idle.seq, idle.body ${lastEnd(sql`true`)}) ended on true)
  end`;

/** Whether a row of `sessions` has one of these outcomes. Undefined passes every row. */
export function hasOutcome(wanted: readonly string[] | undefined): RawBuilder<boolean> {
  if (!wanted) return sql`true`;
  const cheaply = wanted.every((outcome) => BUDGETS.includes(outcome)) ? sql`sessions.capped` : sql`true`;
  return sql`(${cheaply} and ${LAST_OUTCOME} = any(${wanted}::text[]))`;
}

/** By session id. Null for one that has not run yet, or is at work. */
export async function lastOutcomes(queries: Queries, ids: readonly string[]): Promise<Map<string, string | null>> {
  const rows = await queries
    .selectFrom("sessions")
    .select(["id", LAST_OUTCOME.as("outcome")])
    .where(sql<boolean>`id = any(${ids}::text[])`)
    .execute();
  return new Map(rows.map(({ id, outcome }) => [id, outcome]));
}
