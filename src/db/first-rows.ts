import { type SelectQueryBuilder, sql } from "kysely";
import type { Queries } from "./database.ts";

export interface RowBounds {
  /** A column in which no two rows are the same, and that an index has in order. */
  key: string;
  order: "asc" | "desc";
  limit: number;
  /** Counts rows as JSON. */
  maxBytes: number;
  /** Whether to leave out the row that takes them past `maxBytes`, even if it is the first. By default it is the last. */
  strict?: boolean | undefined;
}

export interface FirstRows<Row> {
  rows: Row[];
  bytes: number;
  more: boolean;
}

interface Walked {
  walk_count: number | null;
  walk_before: number;
  walk_bytes: number;
  walk_length: number;
}

/**
 * As many of a query's first rows as fit the bounds. The database walks them one at a time and stops at the first that does
 * not fit: a running sum over `limit` rows would unpack them all, however large, for every page.
 */
export async function firstRows<Tables, Table extends keyof Tables, Row>(
  queries: Queries,
  query: SelectQueryBuilder<Tables, Table, Row>,
  { key, order, limit, maxBytes, strict = false }: RowBounds,
): Promise<FirstRows<Row>> {
  const column = sql.id(key);
  const first = sql`order by ${column} ${sql.raw(order)} limit 1`;
  const size = sql`octet_length(to_json(one)::text)::bigint`;
  const fits = sql`walk_count <= ${limit} and ${strict ? sql`walk_bytes <=` : sql`walk_before <`} ${maxBytes}`;
  const { rows: walked } = await sql<Row & Walked>`
    with recursive matching as not materialized ${query}, walk as (
      select one.*, 1 as walk_count, 0::bigint as walk_before, ${size} as walk_bytes
      from (select * from matching ${first}) one
      union all
      select one.*, walk_count + 1, walk_bytes, walk_bytes + ${size}
      from walk, lateral (
        select * from matching where ${column} ${sql.raw(order === "asc" ? ">" : "<")} walk.${column} ${first}
      ) one
      where ${fits}
    )
    select walk.*, walk_length from (select count(*) as walk_length from walk) whole
    left join walk on ${fits}
    order by walk_count`.execute(queries);
  const fitting = walked.filter(({ walk_count }) => walk_count !== null);
  return {
    rows: fitting.map(({ walk_count, walk_before, walk_bytes, walk_length, ...row }) => row as Row),
    bytes: fitting.at(-1)?.walk_bytes ?? 0,
    more: (walked[0]?.walk_length ?? 0) > fitting.length,
  };
}
