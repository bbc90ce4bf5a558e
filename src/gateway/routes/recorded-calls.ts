// What `tenantry policy replay` reads.
import { z } from "@hono/zod-openapi";
import { readHistory } from "../../gate/history.ts";
import { ACTIONS, listCallRecords, vantageOf } from "../../gate/replay/records.ts";
import { tenantAdminOrOperator } from "../access.ts";
import { changeBy } from "../audit-change.ts";
import type { Http } from "../context.ts";
import { get, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import { validate } from "../validate.ts";
import { createdAtQuery, encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";

/** A replay may ask for a history at every call, which must not flood the log. */
const HISTORY_RECORD_MS = 60_000;

const recordSchema = z
  .object({ seq: z.number(), at: z.string(), action: z.enum(ACTIONS), call_id: z.string() })
  .openapi("CallRecord", {
    description: "The other fields are the audit record's, with the session's agent and metadata.",
  });

const pastCallSchema = z.object({ id: z.string(), tool: z.string(), outcome: z.string() }).openapi("PastCall");

const word = z.string().optional();
const filterQuery = z.object({
  per: word,
  tool: word,
  server: word,
  outcome: word,
  within: word,
  limit: z.coerce.number().optional(),
});

const all = { path: "/v1/tenants/{tenant_id}/recorded_calls", access: tenantAdminOrOperator } as const;

export function recordedCallRoutes({ db, audit }: Services): Route[] {
  const recordRead = (http: Http, tenant: string, details: Record<string, unknown>): Promise<void> =>
    db.transaction((tx) => audit(tx, changeBy(http, tenant, "calls.read", details)));
  /** When the operator's reading of each tenant's histories was last recorded. */
  const historyRecordedAt = new Map<string, number>();
  return [
    get(
      {
        ...all,
        summary: "List the audit records that a replay of the tenant's calls needs, oldest first",
        query: createdAtQuery.pick({ "created_at[gte]": true }).extend({
          limit: z.coerce.number().int().min(1).max(1000).default(100),
          page: pageQuery.shape.page,
        }),
        response: pageOf(recordSchema),
      },
      async ({ queries, http, tenant, query }) => {
        const since = query["created_at[gte]"];
        const { rows, next } = await listCallRecords(queries, tenant.id, { ...query, since });
        if (http.var.caller === "operator" && rows.length > 0) await recordRead(http, tenant.id, { since });
        return { data: rows, next_page: encodeCursor(next) };
      },
    ),
    get(
      {
        ...all,
        path: `${all.path}/{seq}/history`,
        summary: "What a rule's history() gives at one of those records",
        query: filterQuery,
        response: z.object({ data: z.array(pastCallSchema) }),
      },
      async ({ queries, http, tenant, params, query }) => {
        const seq = validate(z.coerce.number().int().min(1), params.seq, "field");
        if (
          http.var.caller === "operator" &&
          Date.now() > (historyRecordedAt.get(tenant.id) ?? 0) + HISTORY_RECORD_MS
        ) {
          await recordRead(http, tenant.id, { history: true });
          historyRecordedAt.set(tenant.id, Date.now());
        }
        return { data: await readHistory(queries, await vantageOf(queries, tenant.id, seq), query) };
      },
    ),
  ];
}
