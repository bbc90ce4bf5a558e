// What a user has open outside any turn: calls in the background, and conversations that they have taken.
import { sql } from "kysely";
import { dropCall } from "../../gate/background/report.ts";
import { lockSession } from "../../sessions/session.ts";
import { apply } from "../../sessions/state/apply.ts";
import { actedIn } from "../person.ts";
import type { Batch } from "./step.ts";

/** Ends one such call. False if there is none. One that runs in the user's own session is given its time when that is deleted. */
export async function dropOneCall({ tx, db, audit, tenant, user }: Batch): Promise<boolean> {
  const call = await tx
    .selectFrom("sessions")
    .innerJoin("calls", "session_id", "sessions.id")
    .select(["session_id", "tool_use_id"])
    .where("sessions.tenant_id", "=", tenant)
    .where(
      sql<boolean>`sessions.background is not null and strpos(sessions.background::text, to_json(tool_use_id)::text) > 0`,
    )
    .where(sql<boolean>`case when user_id = ${user} then state <> 'started' or server = 'client' else exists (
      select from events where session_id = sessions.id and id = calls.background->>'from' and ${actedIn("sender", user)}) end`)
    .limit(1)
    .executeTakeFirst();
  const session = call && (await lockSession(tx, tenant, call.session_id));
  if (session) await dropCall({ tx, audit }, db.boss, session, call);
  return call !== undefined;
}

/** Puts one conversation that they have taken back in the queue. False if there is none. */
export async function requeueOneHandoff({ tx, db, tenant, user }: Batch): Promise<boolean> {
  const theirs = { tenant_id: tenant, taken_by: user };
  const found = await tx
    .selectFrom("handoffs")
    .select("session_id")
    .where((row) => row.and(theirs))
    .executeTakeFirst();
  const session = found && (await lockSession(tx, tenant, found.session_id));
  if (!session) return found !== undefined;
  const requeued = await tx
    .updateTable("handoffs")
    .set({ taken_by: null, name: null, taken_at: null })
    .where((row) => row.and({ ...theirs, session_id: session.id }))
    .returning("session_id")
    .executeTakeFirst();
  if (requeued) await apply(tx, db.boss, session, { type: "hand back" });
  return true;
}
