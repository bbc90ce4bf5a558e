import { z } from "@hono/zod-openapi";
import type { Audit } from "../../audit/audit.ts";
import { type ApiKey, listKeys, mintKey, revokeKey } from "../../tenants/api-keys.ts";
import { tenantAdminOrOperator } from "../access.ts";
import { changeBy } from "../audit-change.ts";
import { jsonBody } from "../json-body.ts";
import { get, post, type Route, remove } from "../route.ts";
import { identifier } from "../wire/fields.ts";
import { encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";

const mintBody = z.strictObject({ user: identifier(256), roles: z.array(identifier(64)).max(64).default([]) });

const keySchema = z
  .object({
    id: z.string(),
    type: z.literal("api_key"),
    user: z.string(),
    roles: z.array(z.string()),
    created_at: z.string(),
  })
  .openapi("ApiKey");

function wireKey({ id, user_id, roles, created_at }: ApiKey): z.output<typeof keySchema> {
  return { id, type: "api_key", user: user_id, roles, created_at: created_at.toISOString() };
}

const keys = { path: "/v1/tenants/{tenant_id}/keys", access: tenantAdminOrOperator } as const;

export const keyRoutes = (audit: Audit): Route[] => [
  post(
    {
      ...keys,
      summary: "Mint an API key, which is shown only in this answer",
      body: jsonBody(mintBody),
      response: keySchema.extend({ key: z.string() }),
      holdsSecret: true,
    },
    async ({ tx, http, tenant, body }) => {
      const { key, secret } = await mintKey(tx, { tenant: tenant.id, ...body });
      await audit(tx, changeBy(http, tenant.id, "key.created", { key_id: key.id, ...body }));
      return { ...wireKey(key), key: secret };
    },
  ),
  get(
    { ...keys, summary: "List a tenant's API keys", query: pageQuery, response: pageOf(keySchema) },
    async ({ queries, tenant, query }) => {
      const { rows, next } = await listKeys(queries, tenant.id, query);
      return { data: rows.map(wireKey), next_page: encodeCursor(next) };
    },
  ),
  remove(
    {
      ...keys,
      path: `${keys.path}/{key_id}`,
      summary: "Revoke an API key",
      response: z.object({ id: z.string(), type: z.literal("api_key_deleted") }),
    },
    async ({ tx, http, tenant, params }) => {
      const { id, user_id: user, roles } = await revokeKey(tx, tenant.id, params.key_id);
      await audit(tx, changeBy(http, tenant.id, "key.revoked", { key_id: id, user, roles }));
      return { id, type: "api_key_deleted" as const };
    },
  ),
];
