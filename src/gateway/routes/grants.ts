import { z } from "@hono/zod-openapi";
import type { Audit } from "../../audit/audit.ts";
import { type Grant, listGrants, revokeGrant } from "../../gate/approvals/grants.ts";
import { anyUser } from "../access.ts";
import { get, type Route, remove } from "../route.ts";
import { encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";

const grantSchema = z
  .object({
    id: z.string(),
    type: z.literal("grant"),
    user: z.string(),
    agent: z.string(),
    server: z.string(),
    tool: z.string(),
    scope: z.enum(["input", "suggested", "tool"]),
    input: z.record(z.string(), z.unknown()).nullable(),
    rules: z.array(z.string()).nullable(),
    granted_by: z.string(),
    created_at: z.string(),
  })
  .openapi("Grant");

function wireGrant(grant: Grant): z.output<typeof grantSchema> {
  const { id, user_id: user, agent_id: agent, server, tool, scope, input, rules, granted_by } = grant;
  return {
    id,
    type: "grant",
    user,
    agent,
    server,
    tool,
    scope,
    input,
    rules,
    granted_by,
    created_at: grant.created_at.toISOString(),
  };
}

export function grantRoutes(audit: Audit): Route[] {
  return [
    get(
      {
        path: "/v1/grants",
        access: anyUser,
        summary: "List your grants; for an admin, all",
        query: pageQuery,
        response: pageOf(grantSchema),
      },
      async ({ queries, principal, query }) => {
        const { rows, next } = await listGrants(queries, principal, query);
        return { data: rows.map(wireGrant), next_page: encodeCursor(next) };
      },
    ),
    remove(
      {
        path: "/v1/grants/{grant_id}",
        access: anyUser,
        summary: "Revoke a grant",
        response: z.object({ id: z.string(), type: z.literal("grant_deleted") }),
      },
      async ({ tx, principal, params }) => {
        await revokeGrant({ tx, audit }, principal, params.grant_id);
        return { id: params.grant_id, type: "grant_deleted" as const };
      },
    ),
  ];
}
