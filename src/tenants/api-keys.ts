import { createHash, randomBytes } from "node:crypto";
import { type Selectable, sql } from "kysely";
import { suggest } from "../config/suggest.ts";
import type { Queries, Tx } from "../db/database.ts";
import { newId } from "../db/ids.ts";
import { json } from "../db/json.ts";
import { notify } from "../db/notices.ts";
import { type Page, type PageRequest, readPage } from "../db/page.ts";
import { Refusal } from "../db/refusal.ts";
import type { Principal, TenantLimits, TenantTables } from "../db/tables/tenants.ts";
import { anySuspended, REVOCATIONS_TOPIC } from "./suspensions.ts";
import { keepTenant } from "./tenants.ts";

export type ApiKey = Selectable<TenantTables["api_keys"]>;

/** A key is 256 random bits, so a fast hash is as safe as a slow one. */
export function hashKey(key: string): string {
  return createHash("sha256").update(key).digest("hex");
}

/** Only the hash is stored: `secret` cannot be had again. */
export async function mintKey(tx: Tx, { tenant, user, roles }: Principal): Promise<{ key: ApiKey; secret: string }> {
  await keepTenant(tx, tenant);
  const secret = `tnk_${randomBytes(32).toString("hex")}`;
  const key = await tx
    .insertInto("api_keys")
    .values({ id: newId("key"), tenant_id: tenant, hash: hashKey(secret), user_id: user, roles: json(roles) })
    .returningAll()
    .executeTakeFirstOrThrow();
  return { key, secret };
}

export function findKeyOwner(
  queries: Queries,
  secret: string,
): Promise<(Principal & { limits: TenantLimits; suspended: boolean }) | undefined> {
  return queries
    .selectFrom("api_keys")
    .innerJoin("tenants", "tenants.id", "api_keys.tenant_id")
    .select(["tenant_id as tenant", "user_id as user", "roles", "limits"])
    .select(anySuspended(sql`api_keys.tenant_id`, [sql`api_keys.user_id`]).as("suspended"))
    .where("hash", "=", hashKey(secret))
    .executeTakeFirst();
}

export function listKeys(queries: Queries, tenantId: string, request: PageRequest): Promise<Page<ApiKey>> {
  return readPage(queries, queries.selectFrom("api_keys").selectAll().where("tenant_id", "=", tenantId), request);
}

export async function revokeKey(tx: Tx, tenantId: string, id: string): Promise<ApiKey> {
  await notify(tx, REVOCATIONS_TOPIC);
  return tx
    .deleteFrom("api_keys")
    .where("tenant_id", "=", tenantId)
    .where("id", "=", id)
    .returningAll()
    .executeTakeFirstOrThrow(
      () => new Refusal("not_found", `There is no key ${JSON.stringify(id)}. List the tenant's keys to see their ids.`),
    );
}

/** An approval that is given to a misspelt role would wait for nobody. */
export async function refuseUnheldRoles(queries: Queries, tenantId: string, roles: readonly string[]): Promise<void> {
  const { rows } = await sql<{ role: string }>`
    select distinct json_array_elements_text(roles) as role from api_keys where tenant_id = ${tenantId}`.execute(
    queries,
  );
  const held = rows.map(({ role }) => role);
  const unheld = roles.find((role) => !held.includes(role));
  if (unheld !== undefined)
    throw new Refusal(
      "invalid",
      `roles: No key has the role ${JSON.stringify(unheld)}. ${suggest(unheld, held)} Or mint a key with it first.`,
    );
}
