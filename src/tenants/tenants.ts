import type { Selectable } from "kysely";
import type { Queries, Tx } from "../db/database.ts";
import { json } from "../db/json.ts";
import { type Page, type PageRequest, readPage } from "../db/page.ts";
import { Refusal } from "../db/refusal.ts";
import type { TenantLimits, TenantProvider, TenantTables } from "../db/tables/tenants.ts";

export type Tenant = Selectable<TenantTables["tenants"]>;

export interface TenantSettings {
  name?: string | undefined;
  vars?: Record<string, string> | undefined;
  limits?: TenantLimits | undefined;
  /** Encrypted. Null removes it. */
  model_key?: string | null | undefined;
  provider?: TenantProvider | undefined;
}

export function noSuchTenant(id: string): Refusal {
  return new Refusal("not_found", `There is no tenant ${JSON.stringify(id)}. Check the id.`);
}

export async function createTenant(
  tx: Tx,
  id: string,
  { name = id, vars = {}, limits = {}, model_key, provider }: TenantSettings,
): Promise<Tenant> {
  const tenant = await tx
    .insertInto("tenants")
    .values({
      id,
      name: json(name),
      vars: json(vars),
      limits: json(limits),
      model_key,
      provider: provider ? json(provider) : null,
    })
    .onConflict((conflict) => conflict.doNothing())
    .returningAll()
    .executeTakeFirst();
  if (tenant) return tenant;
  throw new Refusal("conflict", `A tenant "${id}" already exists, in this or another letter case. Choose another id.`);
}

export async function getTenant(queries: Queries, id: string): Promise<Tenant> {
  return queries
    .selectFrom("tenants")
    .selectAll()
    .where("id", "=", id)
    .executeTakeFirstOrThrow(() => noSuchTenant(id));
}

/** Keeps the tenant from being deleted until the transaction ends. Call it before adding a row that the tenant owns. */
export function keepTenant(tx: Tx, id: string): Promise<Tenant> {
  return tx
    .selectFrom("tenants")
    .selectAll()
    .where("id", "=", id)
    .forKeyShare()
    .executeTakeFirstOrThrow(() => noSuchTenant(id));
}

export function listTenants(queries: Queries, request: PageRequest): Promise<Page<Tenant>> {
  return readPage(queries, queries.selectFrom("tenants").selectAll(), request);
}

/** Replaces each setting that is given. With `version`, only if nobody has changed the tenant since it had that. */
export async function updateTenant(tx: Tx, id: string, settings: TenantSettings, version?: number): Promise<Tenant> {
  const current = await tx
    .selectFrom("tenants")
    .selectAll()
    .where("id", "=", id)
    .forNoKeyUpdate()
    .executeTakeFirstOrThrow(() => noSuchTenant(id));
  if (version !== undefined && version !== current.version) {
    throw new Refusal(
      "conflict",
      `Somebody else has changed this tenant: it is at version ${current.version}, not ${version}. Nothing was saved. Read it again, and repeat your change.`,
    );
  }
  const { name, vars, limits, model_key, provider } = settings;
  if ([name, vars, limits, model_key, provider].every((setting) => setting === undefined)) return current;
  return tx
    .updateTable("tenants")
    .set({
      name: name === undefined ? undefined : json(name),
      vars: vars && json(vars),
      limits: limits && json(limits),
      model_key,
      provider: provider ? json(provider) : (provider as null | undefined),
      version: current.version + 1,
    })
    .where("id", "=", id)
    .returningAll()
    .executeTakeFirstOrThrow();
}
