import type { Tx } from "../db/database.ts";
import { announceDeleted } from "../sessions/manage/delete-session.ts";
import { noSuchTenant } from "../tenants/tenants.ts";
import { keepUsage } from "../tenants/usage.ts";
import { refuseIfErasing } from "../users/erasures.ts";
import { forgetTenant } from "./idempotency.ts";

/** Deletes a tenant and all it owns, running sessions included. Its usage and its audit log stay, and `record` closes the log. */
export async function deleteTenant(tx: Tx, id: string, record: () => Promise<void>): Promise<void> {
  const deleteSessions = (): Promise<{ id: string }[]> =>
    tx.deleteFrom("sessions").where("tenant_id", "=", id).returning("id").execute();
  // A worker locks its session and then the tenant, so the same order here avoids a deadlock.
  const sessions = await deleteSessions();
  await tx
    .selectFrom("tenants")
    .select("id")
    .where("id", "=", id)
    .forUpdate()
    .executeTakeFirstOrThrow(() => noSuchTenant(id));
  await refuseIfErasing(tx, id);
  const latecomers = await deleteSessions();
  await keepUsage(tx, id);
  await record();
  await tx.deleteFrom("tenants").where("id", "=", id).execute();
  await tx.deleteFrom("transcripts").where("project_key", "=", id).execute();
  await forgetTenant(tx, id);
  await announceDeleted(tx, id, [...sessions, ...latecomers]);
}
