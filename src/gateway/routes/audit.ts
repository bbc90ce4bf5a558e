import { z } from "@hono/zod-openapi";
import type { AuditRecord } from "../../audit/chain.ts";
import { listRecords, verifyChain } from "../../audit/read.ts";
import { getTenant } from "../../tenants/tenants.ts";
import { admin } from "../access.ts";
import { get, type Route } from "../route.ts";
import { createdAtQuery, createdAtRange, encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";

const filter = z.string().optional();

const recordSchema = z
  .object({
    seq: z.number(),
    at: z.string(),
    action: z.string(),
    actor: z.string(),
    session_id: z.string().nullable(),
    tool: z.string().nullable(),
    input: z.unknown(),
    hash: z.string(),
  })
  .openapi("AuditRecord", { description: "The other fields depend on `action`." });

const head = z
  .string()
  .regex(/^\d{1,15}:[0-9a-f]{0,64}$/, "Pass the head of an earlier answer, unchanged.")
  .transform((text) => ({ seq: Number.parseInt(text, 10), hash: text.slice(text.indexOf(":") + 1) }));

function wireRecord({
  position,
  at,
  action,
  actor,
  session_id,
  tool,
  body,
  hash,
}: AuditRecord): z.output<typeof recordSchema> {
  return {
    seq: position,
    at: at.toISOString(),
    action,
    actor,
    session_id,
    tool,
    input: null,
    ...JSON.parse(body),
    hash,
  };
}

export function auditRoutes(secret: string): Route[] {
  return [
    get(
      {
        path: "/v1/audit",
        access: admin,
        summary: "List the tenant's audit records",
        query: pageQuery.extend({
          ...createdAtQuery.shape,
          session_id: filter,
          action: filter,
          actor: filter,
          tool: filter,
        }),
        response: pageOf(recordSchema),
      },
      async ({ queries, principal, query }) => {
        const { position: chain } = await getTenant(queries, principal.tenant);
        const { session_id, action, actor, tool } = query;
        const { rows, next } = await listRecords(
          queries,
          chain,
          { session_id, action, actor, tool },
          createdAtRange(query),
          query,
        );
        return { data: rows.map(wireRecord), next_page: encodeCursor(next) };
      },
    ),
    get(
      {
        path: "/v1/audit/verify",
        access: admin,
        summary: "Check the tenant's audit chain",
        query: z.object({ head: head.optional() }),
        response: z.object({
          ok: z.boolean(),
          records: z.number().describe("How many records are sound."),
          head: z.string().describe("Keep it elsewhere and pass it next time, to detect a cut-off tail."),
          problem: z.object({ seq: z.number(), reason: z.enum(["altered", "missing"]) }).nullable(),
        }),
      },
      async ({ queries, principal, query }) => {
        const { position: chain } = await getTenant(queries, principal.tenant);
        const { head, problem = null } = await verifyChain(queries, secret, chain, query.head);
        return { ok: !problem, records: head.seq, head: `${head.seq}:${head.hash}`, problem };
      },
    ),
  ];
}
