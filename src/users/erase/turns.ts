// Stops what runs in a user's sessions, and what runs on their word in anyone's.
import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import { hasField } from "../../db/json.ts";
import { stopTurn } from "../../gate/ledger/stop-turn.ts";
import { opensTurn, readInbox } from "../../sessions/log/inbox.ts";
import { answerWhatIsOpen } from "../../sessions/messages/notices.ts";
import { lockSession, type Session } from "../../sessions/session.ts";
import { apply } from "../../sessions/state/apply.ts";
import { endTurn } from "../../sessions/state/end-turn.ts";
import { COMPLETED } from "../../sessions/state/ending.ts";
import { isCallId } from "../../sessions/state/idle.ts";
import { hasDueCall, phaseOf } from "../../sessions/state/phase.ts";
import { inTree, sessionTree } from "../../workspace/trees.ts";
import { actedIn } from "../person.ts";
import { NOT_INTERRUPTED } from "../stop-turns.ts";
import { dropOneCall } from "./conversations.ts";
import type { Batch, Progress } from "./step.ts";
import { renamedSender } from "./traces.ts";

const QUEUED = sql`from events where session_id = sessions.id and processed_at is null`;

/** One session in each batch, since closing its calls locks the audit chain. */
export async function interruptTurns(batch: Batch): Promise<Progress> {
  const { tx, db, audit, tenant, user, alias } = batch;
  if (await dropOneCall(batch)) return "more";
  const mustStop = sql<boolean>`(${NOT_INTERRUPTED} and (user_id = ${user} or ${actedIn("turn", user)}))`;
  const busy = tx
    .selectFrom("sessions")
    .select(["id", mustStop.as("stop")])
    .where("tenant_id", "=", tenant)
    .where(sql<boolean>`(turn is not null or status = 'running')`);
  const found = await busy
    .where(sql<boolean>`(${mustStop} or exists (select ${QUEUED} and ${actedIn("sender", user)}))`)
    .limit(1)
    .executeTakeFirst();
  if (!found) return "done";
  const locked = await lockSession(tx, tenant, found.id);
  if (!locked) return "more";

  const session = await withdrawMessages(batch, locked);
  // Were its approvals left open under another name, whoever asked for one could come back and approve it.
  if ((await busy.where("id", "=", session.id).executeTakeFirst())?.stop)
    await stopTurn({ tx, audit }, db.boss, session, { tenant, user: alias, roles: [] });
  return "more";
}

/** A worker has its turn's sender in memory, and writes that name until the turn ends. */
export async function awaitTurns(batch: Batch): Promise<Progress> {
  if ((await interruptTurns(batch)) !== "done") return "more";
  const open = await batch.tx
    .selectFrom("sessions")
    .select("id")
    .where("tenant_id", "=", batch.tenant)
    .where(actedIn("turn", batch.user))
    .limit(1)
    .executeTakeFirst();
  return open ? "wait" : "done";
}

/** Takes the user's messages out of a locked session's inbox. One that they sent for another user is that user's, and stays. */
async function withdrawMessages(batch: Batch, locked: Session): Promise<Session> {
  const { tx, db, tenant, user, alias } = batch;
  const queued = sql`session_id = ${locked.id} and processed_at is null`;
  const theirs = sql`select seq from events where ${queued} and type in ('user.message', 'session.notice') and ${hasField("sender", ["user"], user)}`;
  await sql`delete from events where session_id = ${locked.id}
    and (seq in (${theirs}) or (type = 'system.message' and seq - 1 in (${theirs})))`.execute(tx);
  // A message's files were copied to the session, under paths that start with their ids.
  await tx
    .deleteFrom("tree_entries")
    .where(inTree(sessionTree(locked, "attachments")))
    .where(sql<boolean>`not exists (select from events where session_id = ${locked.id} and type = 'user.message'
      and strpos(body::text, split_part(path, '/', 1)) > 0)`)
    .execute();
  await sql`update events set sender = ${renamedSender(batch)} where ${queued}`.execute(tx);
  // Even a write of nothing voids what the session's worker knows of the inbox.
  const session = await apply(tx, db.boss, locked);
  if (
    session.turn ||
    hasDueCall(session) ||
    phaseOf(session) !== "queued" ||
    (await readInbox(tx, session.id)).some(opensTurn)
  )
    return session;

  // The news that was to come with their message must still be told.
  if (
    session.user_id !== user &&
    session.unheard?.some(isCallId) &&
    (await answerWhatIsOpen(tx, db.boss, session, [user, alias]))
  )
    return (await lockSession(tx, tenant, session.id)) as Session;

  // Its clients were told that it runs, and wait to hear the end.
  const message = { id: "", sender: { tenant, user: alias, roles: [] } };
  const stillUnheard = (session.unheard ?? []).map((id) => ({ type: "note", id }) as const);
  const begun = await apply(tx, db.boss, session, { type: "begin", turnId: randomUUID(), message }, ...stillUnheard);
  await endTurn(tx, db.boss, begun, COMPLETED);
  return begun;
}
