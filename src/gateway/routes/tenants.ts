import { z } from "@hono/zod-openapi";
import type { Cipher } from "../../db/cipher.ts";
import { notify } from "../../db/notices.ts";
import { Refusal } from "../../db/refusal.ts";
import { LIMITS_TOPIC } from "../../sessions/topics.ts";
import {
  createTenant,
  getTenant,
  listTenants,
  type Tenant,
  type TenantSettings,
  updateTenant,
} from "../../tenants/tenants.ts";
import { operator } from "../access.ts";
import { changeBy } from "../audit-change.ts";
import { deleteTenant } from "../delete-tenant.ts";
import { tenantId } from "../identity-fields.ts";
import { exactJsonBody } from "../json-body.ts";
import { get, post, type Route, remove } from "../route.ts";
import type { Services } from "../services.ts";
import { pairs, text } from "../wire/fields.ts";
import { encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";
import {
  auditedProvider,
  type GivenProvider,
  providerField,
  sealProvider,
  shownProvider,
  wireProvider,
} from "../wire/providers.ts";

const variable = z.union(
  [text(4096), z.number(), z.boolean()],
  "Give text of at most 4096 characters, a number or a boolean.",
);

const limit = <Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema> | undefined> =>
  schema.nullish().transform((value) => value ?? undefined);

const limits = z.strictObject({
  usd_per_month: limit(z.number().min(0).max(1_000_000)).optional(),
  concurrent_turns: limit(z.int().min(1).max(100_000)).optional(),
  requests_per_minute: limit(z.int().min(1).max(10_000_000)).optional(),
  memory_mb: limit(z.int().min(0).max(100_000)).optional(),
  storage_mb: limit(z.int().min(0).max(1_000_000_000)).optional(),
});

const plainSettings = z.strictObject({
  limits: limits.optional(),
  model_key: z
    .string()
    .trim()
    .regex(/^[!-~]{1,4096}$/, "Give the key alone, in printable ASCII with no spaces.")
    .nullish(),
  name: text(256).min(1).optional(),
  vars: pairs(100, variable.transform(String)).optional(),
});

const expectedVersion = z.int().min(1).optional().describe("The version that was read. Any other gives a 409.");

type Settings = z.output<typeof plainSettings> & { provider?: GivenProvider | undefined };

const tenantSchema = z
  .object({
    id: z.string(),
    type: z.literal("tenant"),
    name: z.string(),
    vars: z.record(z.string(), z.string()),
    limits: z.record(z.string(), z.number().optional()),
    has_model_key: z.boolean(),
    provider: shownProvider.nullable(),
    version: z.number(),
    created_at: z.string(),
  })
  .openapi("Tenant");

function wireTenant(tenant: Tenant): z.output<typeof tenantSchema> {
  const { id, name, vars, limits, model_key, provider, version, created_at } = tenant;
  return {
    id,
    type: "tenant",
    name,
    vars,
    limits: { ...limits },
    has_model_key: model_key !== null,
    provider: wireProvider(provider),
    version,
    created_at: created_at.toISOString(),
  };
}

/** The tenant's admins read the audit log, and the operator's variables may hold things that they should not. */
function changes({ name, vars, limits, model_key, provider }: Settings): Record<string, unknown> {
  return {
    name,
    vars: vars && Object.keys(vars),
    limits,
    has_model_key: model_key === undefined ? undefined : model_key !== null,
    provider: auditedProvider(provider),
  };
}

function sealed(cipher: Cipher, id: string, body: Settings): TenantSettings {
  const model_key = body.model_key && cipher.seal(id, body.model_key);
  return { ...body, model_key, provider: sealProvider(cipher, id, body.provider) };
}

/** With both, a key that was given so that the tenant pays would go unused, and nobody would know. */
function checkOneProvider({ model_key, provider }: Tenant): void {
  if (!model_key || !provider) return;
  throw new Refusal(
    "invalid",
    "A tenant cannot have both a provider and a model_key, which is for the server's default. Send null for one of them.",
  );
}

const all = { path: "/v1/tenants", access: operator, response: tenantSchema } as const;
const one = { ...all, path: "/v1/tenants/{tenant_id}" } as const;

export function tenantRoutes({ audit, cipher, config }: Pick<Services, "audit" | "cipher" | "config">): Route[] {
  const settings = plainSettings.extend({ provider: providerField(config) });
  return [
    post(
      { ...all, summary: "Create a tenant", body: exactJsonBody(settings.extend({ id: tenantId })) },
      async ({ tx, http, body }) => {
        const tenant = await createTenant(tx, body.id, sealed(cipher, body.id, body));
        checkOneProvider(tenant);
        await audit(tx, changeBy(http, tenant.id, "tenant.created", changes(body)));
        return wireTenant(tenant);
      },
    ),
    get(
      { ...all, summary: "List tenants", query: pageQuery, response: pageOf(tenantSchema) },
      async ({ queries, query }) => {
        const { rows, next } = await listTenants(queries, query);
        return { data: rows.map(wireTenant), next_page: encodeCursor(next) };
      },
    ),
    get({ ...one, summary: "Get a tenant" }, async ({ queries, params }) =>
      wireTenant(await getTenant(queries, params.tenant_id)),
    ),
    post(
      {
        ...one,
        summary: "Replace any of a tenant's settings",
        body: exactJsonBody(settings.extend({ id: tenantId.optional(), version: expectedVersion })),
      },
      async ({ tx, http, params, body }) => {
        if (body.id !== undefined && body.id !== params.tenant_id) {
          throw new Refusal("invalid", "id: A tenant's id cannot be changed. Leave it out.");
        }
        const tenant = await updateTenant(tx, params.tenant_id, sealed(cipher, params.tenant_id, body), body.version);
        checkOneProvider(tenant);
        if (body.limits) await notify(tx, LIMITS_TOPIC);
        await audit(tx, changeBy(http, tenant.id, "tenant.updated", changes(body)));
        return wireTenant(tenant);
      },
    ),
    remove(
      {
        ...one,
        summary: "Delete a tenant and all it owns",
        response: z.object({ id: z.string(), type: z.literal("tenant_deleted") }),
      },
      async ({ tx, http, params }) => {
        await deleteTenant(tx, params.tenant_id, () => audit(tx, changeBy(http, params.tenant_id, "tenant.deleted")));
        return { id: params.tenant_id, type: "tenant_deleted" as const };
      },
    ),
  ];
}
