import { z } from "@hono/zod-openapi";
import { namedRoles } from "../../config/named-roles.ts";
import { type ApiKey, listKeys, mintKey, revokeKey } from "../../tenants/api-keys.ts";
import { roleWarnings } from "../../tenants/roles.ts";
import { tenantAdminOrOperator } from "../access.ts";
import { changeBy } from "../audit-change.ts";
import { jsonBody } from "../json-body.ts";
import { get, post, type Route, remove } from "../route.ts";
import type { Services } from "../services.ts";
import { identifier } from "../wire/fields.ts";
import { encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";

const mintBody = z.strictObject({
  user: identifier(256),
  roles: z.array(identifier(64)).max(64).default([]),
  label: identifier(100).nullish().describe("What the key is for, to tell it from the user's others."),
});

const keySchema = z
  .object({
    id: z.string(),
    type: z.literal("api_key"),
    user: z.string(),
    roles: z.array(z.string()),
    label: z.string().nullable(),
    ending: z.string().nullable().describe("The key's last characters. Null if an earlier release minted it."),
    last_used_at: z.string().nullable().describe("Up to 5 minutes behind."),
    warnings: z.array(z.string()).describe("About roles that look misspelt."),
    created_at: z.string(),
  })
  .openapi("ApiKey");

function wireKey(key: ApiKey, named: readonly string[]): z.output<typeof keySchema> {
  const { id, user_id: user, roles, label, ending } = key;
  return {
    ...{ id, type: "api_key", user, roles, label, ending },
    last_used_at: key.last_used_at?.toISOString() ?? null,
    warnings: roleWarnings(roles, named),
    created_at: key.created_at.toISOString(),
  };
}

const keys = { path: "/v1/tenants/{tenant_id}/keys", access: tenantAdminOrOperator } as const;

export function keyRoutes({ audit, config }: Pick<Services, "audit" | "config">): Route[] {
  const named = namedRoles(config);
  return [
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
        await audit(tx, changeBy(http, tenant.id, "key.created", { key_id: key.id, ...body, ending: key.ending }));
        return { ...wireKey(key, named), key: secret };
      },
    ),
    get(
      { ...keys, summary: "List a tenant's API keys", query: pageQuery, response: pageOf(keySchema) },
      async ({ queries, tenant, query }) => {
        const { rows, next } = await listKeys(queries, tenant.id, query);
        return { data: rows.map((key) => wireKey(key, named)), next_page: encodeCursor(next) };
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
        const { id, user_id: user, roles, label, ending } = await revokeKey(tx, tenant.id, params.key_id);
        await audit(tx, changeBy(http, tenant.id, "key.revoked", { key_id: id, user, roles, label, ending }));
        return { id, type: "api_key_deleted" as const };
      },
    ),
  ];
}
