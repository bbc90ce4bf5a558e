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

const ENDING_CHARS = 4;
/** So that a key costs one write in that time, and not one for each request. */
const USE_IS_NEWS = sql<boolean>`coalesce(last_used_at < now() - interval '5 minutes', true)`;

/** A key is 256 random bits, so a fast hash is as safe as a slow one. */
export function hashKey(key: string): string {
  return createHash("sha256").update(key).digest("hex");
}

export const keyFrom = (bits: Buffer): string => `tnk_${bits.toString("hex")}`;

/** Only the hash and the ending are stored: `secret` cannot be had again. */
export async function mintKey(
  tx: Tx,
  { tenant, user, roles, label }: Principal & { label?: string | null | undefined },
  bits: Buffer = randomBytes(32),
): Promise<{ key: ApiKey; secret: string }> {
  await keepTenant(tx, tenant);
  const secret = keyFrom(bits);
  const kept = { hash: hashKey(secret), ending: secret.slice(-ENDING_CHARS) };
  const key = await tx
    .insertInto("api_keys")
    .values({ id: newId("key"), tenant_id: tenant, user_id: user, roles: json(roles), label, ...kept })
    .returningAll()
    .executeTakeFirstOrThrow();
  return { key, secret };
}

export async function findKeyOwner(
  queries: Queries,
  secret: string,
): Promise<(Principal & { limits: TenantLimits; suspended: boolean }) | undefined> {
  const found = await queries
    .selectFrom("api_keys")
    .innerJoin("tenants", "tenants.id", "api_keys.tenant_id")
    .select(["api_keys.id", "tenant_id as tenant", "user_id as user", "roles", "limits", USE_IS_NEWS.as("isNews")])
    .select(anySuspended(sql`api_keys.tenant_id`, [sql`api_keys.user_id`]).as("suspended"))
    .where("hash", "=", hashKey(secret))
    .executeTakeFirst();
  if (!found) return undefined;
  const { id, isNews, ...owner } = found;
  if (isNews) await noteUse(queries, id);
  return owner;
}

/** It waits for no lock, and a database that cannot be written to still lets the key read. The next request tries again. */
async function noteUse(queries: Queries, id: string): Promise<void> {
  await sql`update api_keys set last_used_at = now()
    where id = (select id from api_keys where id = ${id} and ${USE_IS_NEWS} for no key update skip locked)`
    .execute(queries)
    .catch(() => {});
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
