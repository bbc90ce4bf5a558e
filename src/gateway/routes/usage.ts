import { z } from "@hono/zod-openapi";
import { listMonthlyBudgets } from "../../sessions/spend/monthly-budgets.ts";
import { readUsage } from "../../tenants/usage.ts";
import { admin } from "../access.ts";
import type { Caller } from "../context.ts";
import { get, type Route } from "../route.ts";
import { createdAtQuery, createdAtRange, encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";

const group = z.enum(["tenant", "user", "agent", "model", "session", "revision", "day"]);
const key = z.string().optional();

const rowSchema = z
  .object({
    tenant: key,
    tenant_deleted: z.literal(true).optional().describe("On the rows of a tenant that was deleted."),
    user: key,
    agent: key,
    model: key,
    session: key,
    revision: key.nullable().describe("Null for requests from before revisions were kept."),
    day: key,
    requests: z.number(),
    input_tokens: z.number(),
    output_tokens: z.number(),
    cache_read_input_tokens: z.number(),
    cache_creation_input_tokens: z.number(),
    cost_usd: z.number(),
    unpriced_requests: z.number().describe("Requests to models with no known price, which `cost_usd` leaves out."),
    estimated_requests: z
      .number()
      .optional()
      .describe("On rows with responses that were cut off, whose output was counted from its length."),
    web_search_requests: z.number().optional().describe("On rows with any use of a tool that the provider runs."),
    web_fetch_requests: z.number().optional(),
  })
  .openapi("Usage");

const budgetSchema = z
  .object({
    tenant: z.string(),
    month: z.string().describe("Such as 2026-01, in UTC."),
    usd_per_month: z.number().nullable(),
    spent_usd: z.number(),
    left_usd: z.number().nullable().describe("At 0, no model request is sent. Null with no budget."),
    stopped_sessions: z.number().describe("How many wait for this budget, or for their own."),
  })
  .openapi("MonthlyBudget");

/** The operator's `tenant` is undefined, which stands for all. */
export const ownTenantOrAll = (caller: Caller): { tenant: string | undefined } => ({
  tenant: caller === "operator" ? undefined : admin(caller).principal.tenant,
});

export const usageRoutes: Route[] = [
  get(
    {
      path: "/v1/usage",
      access: ownTenantOrAll,
      summary: "Add up model usage: the tenant's or, for the operator, everyone's",
      query: createdAtQuery.extend({
        group_by: z
          .string()
          .default("tenant")
          .transform((list) => list.split(","))
          .pipe(z.array(group)),
        limit: z.coerce.number().int().min(1).max(1000).default(100),
        page: pageQuery.shape.page,
      }),
      response: pageOf(rowSchema),
    },
    async ({ queries, tenant, query }) => {
      const { group_by, limit, page } = query;
      // Two tenants' users of the same name are different people.
      const groups = new Set(
        tenant === undefined && group_by.includes("user") ? (["tenant", ...group_by] as const) : group_by,
      );
      const offset = page?.position ?? 0;
      const rows = await readUsage(queries, {
        tenant,
        groups: [...groups],
        at: createdAtRange(query),
        offset,
        limit: limit + 1,
      });
      const next = rows.length > limit ? { position: offset + limit, back: false } : null;
      return { data: rows.slice(0, limit), next_page: encodeCursor(next) };
    },
  ),
  get(
    {
      path: "/v1/budgets",
      access: ownTenantOrAll,
      summary: "What is spent and left this month: the tenant's or, for the operator, each tenant's",
      query: pageQuery,
      response: pageOf(budgetSchema),
    },
    async ({ queries, tenant, query }) => {
      const { rows, next } = await listMonthlyBudgets(queries, tenant, query);
      return { data: rows.map(({ position, ...budget }) => budget), next_page: encodeCursor(next) };
    },
  ),
];
