import { type Expression, type RawBuilder, type Selectable, sql } from "kysely";
import type { Queries, Tx } from "../db/database.ts";
import { notify } from "../db/notices.ts";
import { type Page, type PageRequest, readPage } from "../db/page.ts";
import { Refusal } from "../db/refusal.ts";
import type { PolicyTables } from "../db/tables/policy.ts";
import type { Principal } from "../db/tables/tenants.ts";
import { identitiesOf } from "./roles.ts";
import { keepTenant } from "./tenants.ts";

export type Suspension = Selectable<PolicyTables["suspensions"]>;

/** Some key was revoked, or some user suspended. */
export const REVOCATIONS_TOPIC = "revocations";

export const userSuspended = (): Refusal =>
  new Refusal("forbidden", "This user is suspended. An admin of the tenant can reinstate them.");

/** Whether any of the users is. */
export function anySuspended(
  tenant: string | Expression<unknown>,
  users: readonly (string | Expression<unknown>)[],
): RawBuilder<boolean> {
  return sql`exists (select from suspensions
    where suspensions.tenant_id = ${tenant} and suspensions.user_id in (${sql.join(users)}))`;
}

/** Whether they are, or the admin who acts for them. */
export async function isSuspended(queries: Queries, principal: Principal): Promise<boolean> {
  const { rows } = await sql`select where ${anySuspended(principal.tenant, identitiesOf(principal))}`.execute(queries);
  return rows.length > 0;
}

/** `isNew` is false for a user who already was. */
export async function suspend(tx: Tx, tenant_id: string, user_id: string): Promise<Suspension & { isNew: boolean }> {
  await keepTenant(tx, tenant_id);
  await notify(tx, REVOCATIONS_TOPIC);
  return tx
    .insertInto("suspensions")
    .values({ tenant_id, user_id })
    .onConflict((conflict) => conflict.columns(["tenant_id", "user_id"]).doUpdateSet({ user_id }))
    .returningAll()
    .returning(sql<boolean>`xmax = 0`.as("isNew"))
    .executeTakeFirstOrThrow();
}

export async function reinstate(tx: Tx, tenant_id: string, user_id: string): Promise<void> {
  await tx
    .deleteFrom("suspensions")
    .where((row) => row.and({ tenant_id, user_id }))
    .returning("user_id")
    .executeTakeFirstOrThrow(
      () =>
        new Refusal("not_found", `${JSON.stringify(user_id)} is not suspended. List the suspensions to see who is.`),
    );
}

export function listSuspensions(queries: Queries, tenant: string, request: PageRequest): Promise<Page<Suspension>> {
  return readPage(queries, queries.selectFrom("suspensions").selectAll().where("tenant_id", "=", tenant), request);
}
