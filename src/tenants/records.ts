import { type Selectable, type SelectQueryBuilder, sql } from "kysely";
import type { Queries, Tx } from "../db/database.ts";
import { newId } from "../db/ids.ts";
import { json } from "../db/json.ts";
import { type Page, type PageRequest, readPage } from "../db/page.ts";
import { Refusal } from "../db/refusal.ts";
import type { Tables } from "../db/tables/index.ts";
import type { RecordBodies, RecordKind, RecordTables } from "../db/tables/records.ts";
import { type TimeRange, within } from "../db/time-range.ts";
import { keepTenant } from "./tenants.ts";

export type Stored<Kind extends RecordKind> = Omit<Selectable<RecordTables["records"]>, "body"> & {
  body: RecordBodies[Kind];
};

/** Each kind's id prefix, and how many a tenant may have that are not archived: in all, under one parent, or of one user. */
const KINDS: Record<RecordKind, { prefix: string; most?: number }> = {
  agent: { prefix: "agent", most: 10_000 },
  agent_version: { prefix: "agentver", most: 10_000 },
  environment: { prefix: "env", most: 10_000 },
  skill: { prefix: "skill", most: 1000 },
  skill_version: { prefix: "skver", most: 1000 },
  vault: { prefix: "vlt", most: 100_000 },
  credential: { prefix: "vcrd", most: 20 },
  memory_store: { prefix: "memstore", most: 100_000 },
  webhook: { prefix: "whe", most: 32 },
  deployment: { prefix: "depl", most: 1000 },
  deployment_run: { prefix: "drun" },
};

/** In place of a tenant, for what is the operator's own. No tenant can have this id. */
export const OPERATOR = "(operator)";

/** The two have the same columns. */
const tableOf = (owner: string): "records" => (owner === OPERATOR ? "operator_records" : "records") as "records";

export const nounOf = (kind: RecordKind): string => kind.replace("_", " ");

export interface RecordFilter {
  parent?: string | undefined;
  user?: string | undefined;
  /** It must have them all. */
  tags?: readonly (string | undefined)[];
  includeArchived?: boolean | undefined;
  created?: TimeRange;
}

export function selectRecords<Kind extends RecordKind>(
  queries: Queries,
  tenant: string,
  kind: Kind,
  filter: RecordFilter = {},
): SelectQueryBuilder<Tables, "records", Stored<Kind>> {
  const tags = filter.tags?.filter((tag) => tag !== undefined) ?? [];
  let query = queries
    .selectFrom(tableOf(tenant))
    .selectAll()
    .where("tenant_id", "=", tenant)
    .where("kind", "=", kind as RecordKind)
    .where(within("created_at", filter.created ?? {}));
  if (filter.parent !== undefined) query = query.where("parent_id", "=", filter.parent);
  if (filter.user !== undefined) query = query.where("user_id", "=", filter.user);
  if (tags.length > 0) query = query.where(sql<boolean>`tags @> ${tags}::text[]`);
  return (filter.includeArchived ? query : query.where("archived_at", "is", null)).$castTo<Stored<Kind>>();
}

export function listRecords<Kind extends RecordKind>(
  queries: Queries,
  tenant: string,
  kind: Kind,
  filter: RecordFilter,
  page: PageRequest,
): Promise<Page<Stored<Kind>>> {
  return readPage(queries, selectRecords(queries, tenant, kind, filter), page);
}

/** Another tenant's id is no different from one that does not exist. */
export function getRecord<Kind extends RecordKind>(
  queries: Queries,
  tenant: string,
  kind: Kind,
  id: string,
  parent?: string,
  user?: string,
): Promise<Stored<Kind>> {
  return selectRecords(queries, tenant, kind, { parent, user, includeArchived: true })
    .where("id", "=", id)
    .executeTakeFirstOrThrow(() => noSuchRecord(kind, id));
}

export const noSuchRecord = (kind: RecordKind, id: string): Refusal =>
  new Refusal("not_found", `There is no ${nounOf(kind)} ${JSON.stringify(id)}. Check the id and the key.`);

export function refuseIfArchived<Found extends Stored<RecordKind>>(record: Found): Found {
  if (!record.archived_at) return record;
  throw new Refusal("invalid", `The ${nounOf(record.kind)} ${record.id} is archived. Create a new one.`);
}

/** Gives the record as it is now, and keeps it so until the transaction ends. */
export async function lockRecord<Kind extends RecordKind>(
  tx: Tx,
  { tenant_id, kind, id }: Stored<Kind>,
): Promise<Stored<Kind>> {
  await tx.selectFrom(tableOf(tenant_id)).select("id").where("id", "=", id).forNoKeyUpdate().execute();
  return getRecord(tx, tenant_id, kind as Kind, id);
}

export interface RecordFields<Kind extends RecordKind> {
  body: RecordBodies[Kind];
  tags?: string[];
  secret?: string | null | undefined;
  due_at?: Date | null;
  user_id?: string | undefined;
}

export async function createRecord<Kind extends RecordKind>(
  tx: Tx,
  tenant: string,
  kind: Kind,
  { body, tags = [], ...fields }: RecordFields<Kind>,
  parent?: string,
): Promise<Stored<Kind>> {
  const { prefix, most } = KINDS[kind];
  if (tenant !== OPERATOR) await keepTenant(tx, tenant);
  if (
    most &&
    (await selectRecords(tx, tenant, kind, { parent, user: fields.user_id })
      .clearSelect()
      .select("id")
      .offset(most - 1)
      .limit(1)
      .executeTakeFirst())
  ) {
    throw new Refusal("conflict", `The limit is ${most} ${nounOf(kind)}s. Archive or delete one first.`);
  }
  const row = {
    id: newId(prefix),
    tenant_id: tenant,
    kind,
    parent_id: parent,
    body: json<unknown>(body),
    tags,
    ...fields,
  };
  return tx.insertInto(tableOf(tenant)).values(row).returningAll().$castTo<Stored<Kind>>().executeTakeFirstOrThrow();
}

export function updateRecord<Kind extends RecordKind>(
  queries: Queries,
  { id, tenant_id }: Stored<Kind>,
  { body, ...fields }: RecordFields<Kind>,
): Promise<Stored<Kind>> {
  return queries
    .updateTable(tableOf(tenant_id))
    .set({ body: json<unknown>(body), ...fields, claimed_until: null, updated_at: sql`clock_timestamp()` })
    .where("id", "=", id)
    .returningAll()
    .$castTo<Stored<Kind>>()
    .executeTakeFirstOrThrow(() => new Refusal("not_found", `${id} has just been deleted.`));
}

/** Archives it for good, with the credentials in it. Secrets are destroyed and schedules end. */
export async function archiveRecord<Kind extends RecordKind>(tx: Tx, record: Stored<Kind>): Promise<Stored<Kind>> {
  await tx
    .updateTable("records")
    .set({ archived_at: sql`clock_timestamp()`, updated_at: sql`clock_timestamp()`, secret: null, due_at: null })
    .where((row) => row("id", "=", record.id).or(row.and({ parent_id: record.id, kind: "credential" })))
    .where("archived_at", "is", null)
    .execute();
  return lockRecord(tx, record);
}

export async function deleteRecord(tx: Tx, { id, tenant_id }: { id: string; tenant_id: string }): Promise<void> {
  await tx.deleteFrom(tableOf(tenant_id)).where("id", "=", id).execute();
}
