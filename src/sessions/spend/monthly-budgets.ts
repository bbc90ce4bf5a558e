import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { type Page, type PageRequest, readPage } from "../../db/page.ts";
import { NANOS_PER_USD } from "../../tenants/prices.ts";
import { MONTH_NANOS_LEFT, MONTH_NANOS_SPENT, THIS_MONTH } from "./budget.ts";

/** Where a tenant stands this month, by the figures that the model proxy checks. */
export interface MonthlyBudget {
  position: number;
  tenant: string;
  month: string;
  usd_per_month: number | null;
  spent_usd: number;
  left_usd: number | null;
  /** Those that wait for this budget or for their own. */
  stopped_sessions: number;
}

/** One tenant's or, for undefined, every tenant's. */
export function listMonthlyBudgets(
  queries: Queries,
  tenant: string | undefined,
  request: PageRequest,
): Promise<Page<MonthlyBudget>> {
  const perUsd = sql.lit(NANOS_PER_USD);
  const budgets = queries.selectFrom("tenants").select([
    "position",
    "id as tenant",
    THIS_MONTH.as("month"),
    sql<number | null>`(limits->>'usd_per_month')::float8`.as("usd_per_month"),
    sql<number>`${MONTH_NANOS_SPENT}::float8 / ${perUsd}`.as("spent_usd"),
    sql<number | null>`(select greatest(0, nanos)::float8 / ${perUsd}
        from (select ${MONTH_NANOS_LEFT} as nanos) month where nanos is not null)`.as("left_usd"),
    sql<number>`(select count(*) from sessions where tenant_id = tenants.id and capped)`.as("stopped_sessions"),
  ]);
  return readPage(queries, tenant === undefined ? budgets : budgets.where("id", "=", tenant), request);
}
