import { sql } from "kysely";
import type { Database } from "../../db/database.ts";
import { JOBS_SCHEMA } from "../../db/open-database.ts";
import { HOLD_QUEUE, sendHoldJob } from "../../sessions/dispatch/hold-jobs.ts";
import { lockSession } from "../../sessions/session.ts";
import { apply } from "../../sessions/state/apply.ts";
import { phaseOf } from "../../sessions/state/phase.ts";

const jobs = sql.id(JOBS_SCHEMA, "job");

/** Takes back the sessions and jobs of workers known to be dead, without waiting for their heartbeats to lapse. */
export async function reclaimJobs(db: Database, deadWorkers: readonly string[]): Promise<void> {
  // The embedded database has no other worker, so whoever had an active job is dead.
  const { rows } = await sql<{ id: string }>`
    select id from ${jobs} where name = ${HOLD_QUEUE} and state = 'active'
    and (${db.embedded}::bool or singleton_key in (select coalesce(team_key, id) from sessions where holder = any(${deadWorkers}::text[])))
  `.execute(db.queries);
  // A message would otherwise open its turn for the dead worker, and that would count as a crash.
  const idle = await sql<{ id: string; tenant_id: string }>`
    select id, tenant_id from sessions where holder is not null and status = 'idle' and turn is null
    and (${db.embedded}::bool or holder = any(${deadWorkers}::text[]))`.execute(db.queries);
  for (const { id, tenant_id } of idle.rows) {
    await db.transaction(async (tx) => {
      const session = await lockSession(tx, tenant_id, id);
      const dead = session?.holder && (db.embedded || deadWorkers.includes(session.holder));
      if (dead && phaseOf(session) === "idle") await apply(tx, db.boss, session, { type: "release", inbox: [] });
    });
  }
  for (const { id } of rows) await db.boss.fail(HOLD_QUEUE, id);
}

/** The safety net: sends a job for any session that should be held and has none. */
export async function enqueueForgotten(db: Database): Promise<void> {
  const { rows } = await sql<{ id: string; tenant_id: string; team_key: string | null }>`
    select id, tenant_id, team_key from sessions where due and not exists (
      select from ${jobs} where name = ${HOLD_QUEUE} and singleton_key = coalesce(team_key, sessions.id) and state < 'completed'
    )`.execute(db.queries);
  for (const session of rows) await db.transaction((tx) => sendHoldJob(tx, db.boss, session));
}

/** Heartbeats do not put off a job's expiry, and handing over to a successor would cost a long-running session its process. */
export async function renewJobs(db: Database, held: readonly { id: string }[]): Promise<void> {
  await sql`
    update ${jobs} set started_on = now()
    where name = ${HOLD_QUEUE} and state = 'active' and id = any(${held.map(({ id }) => id)}::uuid[])`.execute(
    db.queries,
  );
}

/** Whether a session with work has waited for a worker so long that any with room would have taken it. */
export async function anyUnplaced(db: Database): Promise<boolean> {
  const { rows } = await sql`
    select from ${jobs} job join sessions on sessions.id = job.data->>'session'
    where name = ${HOLD_QUEUE} and state < 'active' and start_after < now() - interval '1 second'
      and holder is null and status <> 'idle' limit 1`.execute(db.queries);
  return rows.length > 0;
}
