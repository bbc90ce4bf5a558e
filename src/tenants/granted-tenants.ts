// Which of the tenants that a sign-in is granted exist.
import { type RawBuilder, sql } from "kysely";
import type { Queries } from "../db/database.ts";
import type { TenantLimits } from "../db/tables/tenants.ts";
import { principalIn, type Reach, tenantsOf } from "./reach.ts";
import { anySuspended } from "./suspensions.ts";

const isAmong = (ids: string[] | "all"): RawBuilder<boolean> =>
  ids === "all" ? sql`true` : sql`tenants.id = any(${ids}::text[])`;

const hasSuspended = (user: string): RawBuilder<boolean> => anySuspended(sql.ref("tenants.id"), [user]);

/** The first of a list, or the oldest of all. One that has suspended the user comes last, so it cannot shut them out of the rest. */
export function firstTenantOf(
  queries: Queries,
  user: string,
  ids: string[] | "all",
): Promise<{ id: string; limits: TenantLimits; suspended: boolean } | undefined> {
  return queries
    .selectFrom("tenants")
    .select(["id", "limits", hasSuspended(user).as("suspended")])
    .where(isAmong(ids))
    .orderBy("suspended")
    .orderBy(ids === "all" ? "position" : sql`array_position(${ids}::text[], tenants.id)`)
    .limit(1)
    .executeTakeFirst();
}

/** Leaves out those that have suspended the user. */
export async function listGranted(
  queries: Queries,
  reach: Reach,
  limit: number,
): Promise<{ id: string; name: string; roles: string[] }[]> {
  const tenants = await queries
    .selectFrom("tenants")
    .select(["id", "name"])
    .where(isAmong(tenantsOf(reach)))
    .where((row) => row.not(hasSuspended(reach.user)))
    .orderBy("id")
    .limit(limit)
    .execute();
  return tenants.map((tenant) => ({ ...tenant, roles: principalIn(reach, tenant.id)?.roles ?? [] }));
}
