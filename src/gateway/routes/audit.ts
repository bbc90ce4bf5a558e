import type { z } from "@hono/zod-openapi";
import { type AuditFilter, lastSeq, listRecords, verifyChain } from "../../audit/read.ts";
import { getTenant, type Tenant } from "../../tenants/tenants.ts";
import { admin, tenantAdminOrOperator } from "../access.ts";
import { changeBy } from "../audit-change.ts";
import type { Http } from "../context.ts";
import { get, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import {
  boundedCursor,
  filterQuery,
  recordSchema,
  recordsQuery,
  verificationSchema,
  verifyQuery,
  wireRecord,
  wireVerification,
} from "../wire/audit.ts";
import { createdAtRange, encodeCursor, pageOf } from "../wire/paging.ts";

const listing = { query: recordsQuery, response: pageOf(recordSchema) };
const verifying = { query: verifyQuery, response: verificationSchema };
const named = { path: "/v1/tenants/{tenant_id}/audit", access: tenantAdminOrOperator } as const;

function filterOf(query: z.output<typeof filterQuery>): AuditFilter {
  const { session_id, action, actor, tool } = query;
  return { session_id, action, actor, tool, at: createdAtRange(query) };
}

export function auditRoutes({ db, audit, secret }: Pick<Services, "db" | "audit" | "secret">): Route[] {
  /** The operator gets nothing of a tenant's log until the log says so. */
  async function recordRead(
    http: Http,
    { id }: Tenant,
    action: string,
    details: Record<string, unknown>,
  ): Promise<void> {
    if (http.var.caller === "operator") await db.transaction((tx) => audit(tx, changeBy(http, id, action, details)));
  }

  return [
    get(
      { ...listing, path: "/v1/audit", access: admin, summary: "List the tenant's audit records" },
      async ({ queries, principal, query }) => {
        const { position: chain } = await getTenant(queries, principal.tenant);
        const { rows, next } = await listRecords(queries, chain, filterOf(query), query);
        return { data: rows.map(wireRecord), next_page: encodeCursor(next) };
      },
    ),
    get(
      { ...verifying, path: "/v1/audit/verify", access: admin, summary: "Check the tenant's audit chain" },
      async ({ queries, principal, query }) => {
        const { position: chain } = await getTenant(queries, principal.tenant);
        return wireVerification(await verifyChain(queries, secret, chain, query.head));
      },
    ),
    get(
      {
        ...listing,
        ...named,
        summary: "List a tenant's audit records. Each page that the operator reads is recorded there.",
        query: recordsQuery.extend({ page: boundedCursor.optional() }),
      },
      async ({ queries, http, tenant, query }) => {
        // Each page adds a record, so a list with no fixed end might never reach one.
        const [page, end] = query.page ?? [undefined, await lastSeq(queries, tenant.position)];
        const filter = { ...filterOf(query), upTo: end };
        const { rows, next } = await listRecords(queries, tenant.position, filter, { ...query, page });
        await recordRead(http, tenant, "audit.read", {
          // Not their values, which may name a user.
          filters: Object.keys(filterQuery.shape).filter((name) => name in query),
          records: rows.length,
          first_seq: rows[0]?.position,
          last_seq: rows.at(-1)?.position,
        });
        return { data: rows.map(wireRecord), next_page: next && `${encodeCursor(next)}.${end}` };
      },
    ),
    get(
      {
        ...verifying,
        ...named,
        path: `${named.path}/verify`,
        summary: "Check a tenant's audit chain. The operator's check is recorded there.",
      },
      async ({ queries, http, tenant, query }) => {
        const answer = wireVerification(await verifyChain(queries, secret, tenant.position, query.head));
        await recordRead(http, tenant, "audit.verified", { ok: answer.ok, records: answer.records });
        return answer;
      },
    ),
  ];
}
