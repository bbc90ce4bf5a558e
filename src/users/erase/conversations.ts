// What a user has open outside any turn: calls in the background, and conversations that they have taken.
import { sql } from "kysely";
import { dropCall } from "../../gate/background/report.ts";
import { record } from "../../gate/handoffs/record.ts";
import { answerWhatIsOpen } from "../../sessions/messages/notices.ts";
import { lockSession } from "../../sessions/session.ts";
import { actedIn } from "../person.ts";
import type { Batch, Progress } from "./step.ts";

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

/** Puts the conversations that they have taken back in the queue, one in each batch. */
export async function requeueHandoffs({ tx, db: { boss }, audit, tenant, user, alias }: Batch): Promise<Progress> {
  const theirs = { tenant_id: tenant, taken_by: user };
  const found = await tx
    .selectFrom("handoffs")
    .select("session_id")
    .where((row) => row.and(theirs))
    .executeTakeFirst();
  const session = found && (await lockSession(tx, tenant, found.session_id));
  if (!session) return found ? "more" : "done";
  const requeued = await tx
    .updateTable("handoffs")
    .set({ taken_by: null, name: null, taken_at: null })
    .where((row) => row.and({ ...theirs, session_id: session.id }))
    .returning("role")
    .executeTakeFirst();
  if (!requeued) return "more";
  const returned = await record(
    { tx, audit, boss, session, by: { tenant, user: alias, roles: [] } },
    {
      action: "requested",
      details: requeued,
      body: { type: "session.updated", handoff: { status: "waiting" } },
      changes: [{ type: "hand back" }],
    },
  );
  await answerWhatIsOpen(tx, boss, returned, [user, alias]);
  return "more";
}
