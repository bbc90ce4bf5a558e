import { sql } from "kysely";
import type { Queries, Tx } from "../db/database.ts";
import { type TimeRange, within } from "../db/time-range.ts";
import { NANOS_PER_USD } from "./prices.ts";

/** Stands in for the user of a request where that may no longer be kept. */
export const NO_USER = "erased";

const COLUMNS = {
  tenant: sql`coalesce(tenant_id, deleted_tenant)`,
  user: sql`user_id`,
  agent: sql`agent_id`,
  model: sql`model`,
  session: sql`session_id`,
  revision: sql`revision`,
  day: sql`to_char(at at time zone 'UTC', 'YYYY-MM-DD')`,
};

export type UsageGroup = keyof typeof COLUMNS;

export type UsageRow = Partial<Record<Exclude<UsageGroup, "revision">, string>> & {
  /** Null for requests from before revisions were kept. */
  revision?: string | null;
  /** On the rows of a deleted tenant, which are apart from those of a new one with its id. */
  tenant_deleted?: true;
  requests: number;
  input_tokens: number;
  output_tokens: number;
  cache_read_input_tokens: number;
  cache_creation_input_tokens: number;
  cost_usd: number;
  unpriced_requests: number;
  /** On the rows that have any. */
  estimated_requests?: number;
  /** These two are on the rows that have either. */
  web_search_requests?: number;
  web_fetch_requests?: number;
};

export interface UsageQuery {
  /** Undefined for every tenant. */
  tenant: string | undefined;
  user?: string;
  groups: readonly UsageGroup[];
  at: TimeRange;
  offset: number;
  limit: number;
}

export async function readUsage(
  queries: Queries,
  { tenant, user, groups, at, offset, limit }: UsageQuery,
): Promise<UsageRow[]> {
  const keys = groups.map((group) => sql`${COLUMNS[group]} as ${sql.id(group)}`);
  if (groups.includes("tenant")) keys.push(sql`tenant_id is null as tenant_deleted`);
  const places = sql.join(keys.map((_, index) => sql.lit(index + 1)));
  const { rows } = await sql<UsageRow>`
    select ${sql.join(keys)},
      count(*) as requests,
      sum(input_tokens)::bigint as input_tokens,
      sum(output_tokens)::bigint as output_tokens,
      sum(cache_read_tokens)::bigint as cache_read_input_tokens,
      sum(cache_write_5m_tokens + cache_write_1h_tokens)::bigint as cache_creation_input_tokens,
      coalesce(sum(cost_nanos), 0)::float8 / ${sql.lit(NANOS_PER_USD)} as cost_usd,
      count(*) - count(cost_nanos) as unpriced_requests,
      count(*) filter (where estimated) as estimated_requests,
      sum(web_search_requests)::bigint as web_search_requests,
      sum(web_fetch_requests)::bigint as web_fetch_requests
    from model_requests
    where ${tenant === undefined ? sql`true` : sql`tenant_id = ${tenant}`} and ${within("at", at)}
      and ${user === undefined ? sql`true` : sql`user_id = ${user}`}
    group by ${places} order by ${places} offset ${offset} limit ${limit}`.execute(queries);
  return rows.map(({ tenant_deleted, estimated_requests, web_search_requests, web_fetch_requests, ...row }) => ({
    ...row,
    ...(tenant_deleted ? { tenant_deleted } : {}),
    ...(estimated_requests ? { estimated_requests } : {}),
    ...(web_search_requests || web_fetch_requests ? { web_search_requests, web_fetch_requests } : {}),
  }));
}

/** Keeps the usage of a tenant that is about to be deleted in the operator's totals, without its users. */
export async function keepUsage(tx: Tx, tenant: string): Promise<void> {
  await tx
    .updateTable("model_requests")
    .set({ tenant_id: null, deleted_tenant: tenant, user_id: NO_USER })
    .where("tenant_id", "=", tenant)
    .execute();
}
