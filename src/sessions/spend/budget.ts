import { sql } from "kysely";
import type { Database, Queries } from "../../db/database.ts";
import type { TenantProvider } from "../../db/tables/tenants.ts";
import { NANOS_PER_CENT, NANOS_PER_USD } from "../../tenants/prices.ts";
import { lockSession } from "../session.ts";
import { apply } from "../state/apply.ts";

export const THIS_MONTH = sql<string>`to_char(now() at time zone 'UTC', 'YYYY-MM')`;

/** Of a row of `tenants`. */
export const MONTH_NANOS_SPENT = sql<number>`coalesce(
  (select cost_nanos from monthly_spend where tenant_id = tenants.id and month = ${THIS_MONTH}), 0)`;

// Each is null where there is no such budget.
export const MONTH_NANOS_LEFT = sql<number | null>`(
  ((tenants.limits->>'usd_per_month')::numeric * ${sql.lit(NANOS_PER_USD)})::bigint - ${MONTH_NANOS_SPENT})`;
export const SESSION_NANOS_LEFT = sql<
  number | null
>`(sessions.budget_cents * ${sql.lit(NANOS_PER_CENT)} - sessions.cost_nanos)`;
const NANOS_LEFT = sql<number | null>`least(${SESSION_NANOS_LEFT}, ${MONTH_NANOS_LEFT})`;

export interface RemainingBudget {
  nanosLeft: number | null;
  /** The tenant's own model key, encrypted. */
  modelKey: string | null;
  provider: TenantProvider;
}

export function readRemainingBudget(queries: Queries, sessionId: string): Promise<RemainingBudget> {
  return queries
    .selectFrom("sessions")
    .innerJoin("tenants", "tenants.id", "sessions.tenant_id")
    .select([NANOS_LEFT.as("nanosLeft"), "tenants.model_key as modelKey", "tenants.provider"])
    .where("sessions.id", "=", sessionId)
    .executeTakeFirstOrThrow();
}

/** Has the turns go on whose tenant's cap was raised, or whose month is over. */
export async function resumeAffordable(db: Database): Promise<void> {
  const affordable = await db.queries
    .selectFrom("sessions")
    .innerJoin("tenants", "tenants.id", "sessions.tenant_id")
    .select(["sessions.id", "tenant_id"])
    .where("capped", "=", true)
    .where(sql<boolean>`coalesce(${NANOS_LEFT}, 1) > 0`)
    .execute();
  for (const { id, tenant_id } of affordable) {
    await db.transaction(async (tx) => {
      const session = await lockSession(tx, tenant_id, id);
      if (session?.capped) await apply(tx, db.boss, session, { type: "answer" });
    });
  }
}
