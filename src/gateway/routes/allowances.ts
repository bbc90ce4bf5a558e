import { z } from "@hono/zod-openapi";
import { listTotals, type Total } from "../../gate/allowances/list-totals.ts";
import { wireWindow } from "../../gate/approvals/view.ts";
import { admin } from "../access.ts";
import { get, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import { encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";

const totalSchema = z
  .object({
    id: z.string(),
    type: z.literal("allowance"),
    name: z.string(),
    per: z.string().describe("session, user, tenant or key."),
    key: z.string().nullable().describe("Whose total it is. Null if the user who last gave it was erased."),
    within: z.string().nullable().describe("The window. Null is for ever."),
    used: z.string().describe("An exact decimal, as of now."),
    max: z.string().nullable().describe("As of the last call. Null is no limit."),
    last_used_at: z.string(),
  })
  .openapi("Allowance");

function wireTotal({ position, name, per, label, within_ms, used, max, used_at }: Total): z.output<typeof totalSchema> {
  const [id, within, last_used_at] = [`total_${position}`, wireWindow(within_ms), used_at.toISOString()];
  return { id, type: "allowance", name, per, key: label, within, used, max, last_used_at };
}

export function allowanceRoutes({ catalog }: Services): Route[] {
  return [
    get(
      {
        path: "/v1/allowances",
        access: admin,
        summary: "List what is used of the tenant's allowances",
        query: pageQuery.extend({ name: z.string().optional(), key: z.string().optional() }),
        response: pageOf(totalSchema),
      },
      async ({ queries, principal, query }) => {
        const { rows, next } = await listTotals(queries, catalog.allowanceKey, principal.tenant, query, query);
        return { data: rows.map(wireTotal), next_page: encodeCursor(next) };
      },
    ),
  ];
}
