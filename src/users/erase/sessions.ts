// A user's own sessions, and their jobs.
import { type RawBuilder, sql } from "kysely";
import { JOBS_SCHEMA } from "../../db/open-database.ts";
import { closeCall, closeCalls } from "../../gate/ledger/close-calls.ts";
import { getCall } from "../../gate/ledger/ledger.ts";
import { HOLD_QUEUE } from "../../sessions/dispatch/hold-jobs.ts";
import { removeSession } from "../../sessions/manage/delete-session.ts";
import { backgroundOf } from "../../sessions/state/phase.ts";
import { deletedSessionsOf } from "../person.ts";
import type { Batch, Progress } from "./step.ts";

const SESSIONS = 20;
/** An interrupted tool has 3 seconds to return, and its true outcome is better on record than "unknown". */
const CALLS_MS = 5000;
/** A worker may hang on the file store. Whatever it writes later names nobody. */
const RELEASE_MS = 60_000;

const CALL_RUNS = sql`holder is not null and exists (select from calls where session_id = sessions.id and state = 'started')`;

export async function deleteSessions({ tx, audit, tenant, user, alias, elapsedMs }: Batch): Promise<Progress> {
  const theirs = tx.selectFrom("sessions").selectAll().where("tenant_id", "=", tenant).where("user_id", "=", user);
  const ready = elapsedMs < CALLS_MS ? theirs.where(sql<boolean>`not (${CALL_RUNS})`) : theirs;
  const sessions = await ready.orderBy("position").limit(SESSIONS).forUpdate().execute();
  for (const session of sessions) {
    if (session.turn) await closeCalls({ tx, audit }, session.id, session.turn.id, "ends");
    for (const { call: tool_use_id } of backgroundOf(session))
      await closeCall({ tx, audit }, await getCall(tx, { session_id: session.id, tool_use_id }));
    await removeSession(tx, session);
    // That may have locked the audit chain.
    if (session.turn || session.background) break;
  }
  if (sessions.length > 0) return "more";
  if (await theirs.limit(1).executeTakeFirst()) return "wait";

  await sql`
    insert into deleted_sessions (id, tenant_id, user_id, erased)
    select id, ${tenant}, ${alias}, true from (${deletedSessionsOf({ tenant, user })}) theirs
    on conflict (id) do update set user_id = excluded.user_id, erased = true`.execute(tx);
  return "done";
}

/** Selects the ids of all the sessions that the user had, once `deleteSessions` is done. */
export function erasedSessions({ tenant, alias }: Batch): RawBuilder<{ id: string }> {
  return sql`select id from deleted_sessions where tenant_id = ${tenant} and user_id = ${alias} and erased`;
}

/** A job is active until its worker has ended the session's process and has nothing more to store. */
export async function deleteJobs(batch: Batch): Promise<Progress> {
  const jobs = sql`from ${sql.id(JOBS_SCHEMA, "job")}
    where name = ${HOLD_QUEUE} and data->>'session' in (${erasedSessions(batch)})`;
  await sql`delete ${jobs} and state <> 'active'`.execute(batch.tx);
  const { rows: left } = await sql`select ${jobs} limit 1`.execute(batch.tx);
  return left.length > 0 && batch.elapsedMs < RELEASE_MS ? "wait" : "done";
}
