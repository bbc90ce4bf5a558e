// What a user has outside any session.
import { type RawBuilder, sql } from "kysely";
import { chainOf } from "../../audit/audit.ts";
import type { Tx } from "../../db/database.ts";
import { notify } from "../../db/notices.ts";
import { deleteRecord } from "../../tenants/records.ts";
import { REVOCATIONS_TOPIC } from "../../tenants/suspensions.ts";
import { deleteTree, userMemory } from "../../workspace/trees.ts";
import { deploymentsOf } from "../deployments.ts";
import type { Person } from "../person.ts";
import { announceStoresGo } from "./memories.ts";
import { erasedSessions } from "./sessions.ts";
import type { Batch, Progress } from "./step.ts";

const FILES = 200;
const REQUESTS = 2000;

/** Takes away whatever lets anything happen in the user's name, and their suspension, which would keep it. */
export async function revokeAccess(tx: Tx, { tenant, user }: Person): Promise<void> {
  await announceStoresGo(tx, { tenant, user });
  for (const table of ["api_keys", "grants", "records", "suspensions"] as const)
    await tx.deleteFrom(table).where("tenant_id", "=", tenant).where("user_id", "=", user).execute();
  for await (const { id } of deploymentsOf(tx, { tenant, user })) {
    await deleteRecord(tx, { id, tenant_id: tenant });
    await tx.updateTable("idempotency_keys").set({ response: null }).where("subject", "=", id).execute();
  }
  await notify(tx, REVOCATIONS_TOPIC);
}

/** Outputs have gone with their sessions. */
export async function deleteFiles({ tx, tenant, user }: Batch): Promise<Progress> {
  const { rows } = await sql`
    delete from trees where tenant_id = ${tenant} and id in (
      select tree_id from files where tenant_id = ${tenant} and user_id = ${user} limit ${FILES})
    returning id`.execute(tx);
  if (rows.length > 0) return "more";
  await deleteTree(tx, userMemory(tenant, user));
  return "done";
}

/** What the user took from an allowance stays taken, and a call of theirs whose outcome is unknown stays open. */
export async function renamePolicyRecords(batch: Batch): Promise<Progress> {
  const { tx, tenant, user, alias } = batch;
  const renamed = (column: string): RawBuilder<string> =>
    sql`case when ${sql.ref(column)} = ${user} then ${alias} else ${sql.ref(column)} end`;
  const theirs = sql`(user_id = ${user} or session_id in (${erasedSessions(batch)}))`;
  await sql`
    update unknown_calls set user_id = ${renamed("user_id")}, resolved_by = ${renamed("resolved_by")},
      input = case when ${theirs} then null else input end, note = case when ${theirs} or resolved_by = ${user} then null else note end
    where tenant_id = ${tenant} and (${theirs} or resolved_by = ${user})`.execute(tx);
  // Whoever changes a total locks the audit chain first.
  await sql`select from audit_heads where chain = ${chainOf(tenant)} for no key update`.execute(tx);
  await sql`update allowance_totals set label = null, used_by = null where tenant_id = ${tenant} and used_by = ${user}`.execute(
    tx,
  );
  return "done";
}

/** What was spent stays spent. `reached` is a time, since that is what the index has. */
export async function renameUsage({ tx, tenant, user, alias, erasure }: Batch): Promise<Progress> {
  const { rows } = await sql<{ at: Date }>`
    update model_requests set user_id = ${alias} where id in (
      select id from model_requests where tenant_id = ${tenant} and user_id = ${user} and at >= ${new Date(erasure.reached)}
      order by at limit ${REQUESTS})
    returning at`.execute(tx);
  return rows.length < REQUESTS ? "done" : Math.max(...rows.map(({ at }) => at.getTime()));
}
