// What a user has outside any session.
import { sql } from "kysely";
import type { Tx } from "../../db/database.ts";
import { notify } from "../../db/notices.ts";
import { REVOCATIONS_TOPIC } from "../../tenants/api-keys.ts";
import { deleteRecord } from "../../tenants/records.ts";
import { deleteTree, userMemory } from "../../workspace/trees.ts";
import { deploymentsOf } from "../deployments.ts";
import type { Person } from "../person.ts";
import type { Batch, Progress } from "./step.ts";

const FILES = 200;
const REQUESTS = 2000;

/** Takes away whatever lets anything happen in the user's name. */
export async function revokeAccess(tx: Tx, { tenant, user }: Person): Promise<void> {
  for (const table of ["api_keys", "grants", "records"] as const)
    await tx.deleteFrom(table).where("tenant_id", "=", tenant).where("user_id", "=", user).execute();
  for await (const { id } of deploymentsOf(tx, { tenant, user })) {
    await deleteRecord(tx, { id });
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

/** What was spent stays spent. `reached` is a time, since that is what the index has. */
export async function renameUsage({ tx, tenant, user, alias, erasure }: Batch): Promise<Progress> {
  const { rows } = await sql<{ at: Date }>`
    update model_requests set user_id = ${alias} where id in (
      select id from model_requests where tenant_id = ${tenant} and user_id = ${user} and at >= ${new Date(erasure.reached)}
      order by at limit ${REQUESTS})
    returning at`.execute(tx);
  return rows.length < REQUESTS ? "done" : Math.max(...rows.map(({ at }) => at.getTime()));
}
