// Where other users' sessions name a user. What the model was told there is left as it is, or the provider would refuse it.
import { type RawBuilder, sql } from "kysely";
import { fieldText, hasField, json } from "../../db/json.ts";
import { actedIn } from "../person.ts";
import type { Batch, Progress } from "./step.ts";

const SESSIONS = 100;
/** An event's body without what its sender was called in a handoff, which is its last field. */
const WITHOUT_NAME = sql`case when type in ('agent.message', 'session.updated')
  then regexp_replace(body::text, ${String.raw`,?"name":"([^"\\]|\\.)*"}}$`}, '}}')::json else body end`;

/** An event's sender, with the alias in place of the user. */
export function renamedSender({ user, alias }: Batch): RawBuilder<unknown> {
  const rename = (text: RawBuilder<unknown>, field: string): RawBuilder<unknown> =>
    sql`replace(${text}, ${fieldText(field, user)}, ${fieldText(field, alias)})`;
  return sql`${rename(rename(sql`sender::text`, "user"), "via")}::json`;
}

export async function renameTraces(batch: Batch): Promise<Progress> {
  const { tx, tenant, user, alias, erasure } = batch;
  const next = await tx
    .selectFrom("sessions")
    .select(["id", "position"])
    .where("tenant_id", "=", tenant)
    .where("position", ">", erasure.reached)
    .orderBy("position")
    .limit(SESSIONS)
    .execute();
  // A call or an approval names only someone who sent one of the session's events.
  const { rows: touched } = await sql<{ id: string }>`
    select id from sessions where id = any(${next.map(({ id }) => id)}::text[])
      and exists (select from events where session_id = sessions.id and ${actedIn("sender", user)})
    order by position for no key update`.execute(tx);
  for (const { id } of touched) await renameIn(batch, id);
  const last = next.at(-1);
  if (last) return last.position;

  await tx
    .updateTable("grants")
    .set({ granted_by: alias })
    .where((row) => row.and({ tenant_id: tenant, granted_by: user }))
    .execute();
  return "done";
}

async function renameIn(batch: Batch, session_id: string): Promise<void> {
  const { tx, user, alias } = batch;
  await sql`
    with sent as (
      update events set sender = ${renamedSender(batch)}, body = ${WITHOUT_NAME}
      where session_id = ${session_id} and ${actedIn("sender", user)}
    ), called as (
      update calls set requested_by = ${alias} where session_id = ${session_id} and requested_by = ${user}
    )
    update approvals set requesters = array_replace(requesters, ${user}::text, ${alias}::text),
      requested_by = case when requested_by = ${user} then ${alias} else requested_by end
    where session_id = ${session_id} and ${user} = any(requesters)`.execute(tx);

  // Not by its text, since an edited input may have a field of the same name.
  const decided = await tx
    .selectFrom("approvals")
    .select(["id", "decision", "signatures"])
    .where("session_id", "=", session_id)
    .where((row) => row.or(["decision", "signatures"].map((column) => hasField(column, ["by", "via"], user))))
    .execute();
  for (const { id, decision, signatures } of decided) {
    for (const each of [decision, ...(signatures ?? [])])
      for (const field of ["by", "via"] as const) if (each?.[field] === user) each[field] = alias;
    await tx
      .updateTable("approvals")
      .set({ decision: decision && json(decision), signatures: signatures && json(signatures) })
      .where("id", "=", id)
      .execute();
  }
}
