// Pages of sessions in the order of `updated_at`. That column has no index, since every turn would have to rewrite it.
import { type RawBuilder, type SelectQueryBuilder, sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { firstRows } from "../../db/first-rows.ts";
import { type Cursor, MAX_PAGE_BYTES, type PageRequest } from "../../db/page.ts";
import type { Tables } from "../../db/tables/index.ts";
import type { Session } from "../session.ts";
import { OUTCOME_COLUMNS } from "./last-outcome.ts";

/** `position` settles the order of sessions that were last active in the same millisecond. */
export interface ActivityCursor extends Cursor {
  at: Date;
}

export interface ActivityRequest extends Omit<PageRequest, "page"> {
  page: ActivityCursor | undefined;
}

export interface ActivityPage {
  rows: Session[];
  next: ActivityCursor | null;
  previous: ActivityCursor | null;
}

/** `costly` is tried on the sessions in order, and only until the page is full. */
export async function readByActivity(
  queries: Queries,
  sessions: SelectQueryBuilder<Tables, "sessions", Session>,
  costly: RawBuilder<boolean>,
  { limit, order, page }: ActivityRequest,
): Promise<ActivityPage> {
  const back = page?.back ?? false;
  const ascending = (order === "asc") !== back;
  const [direction, beyond] = ascending ? [sql`asc`, sql`>`] : [sql`desc`, sql`<`];
  const inOrder = sql`order by updated_at ${direction}, position ${direction}`;
  const rest = page
    ? sql`(updated_at, position) ${beyond} (${page.at}::timestamptz, ${page.position}::bigint)`
    : sql`true`;
  // Only keys are sorted, as a whole row may be megabytes. `offset 0` keeps the planner from trying `costly` before the sort.
  const { rows: keys } = await sql<{ id: string; position: number; at: Date }>`
    select id, position, updated_at as at
    from (select id, position, updated_at, title, ${OUTCOME_COLUMNS}
      from ${sessions} sessions where ${rest} ${inOrder} offset 0) sessions
    where ${costly} ${inOrder} limit ${limit + 1}`.execute(queries);

  const ids = keys.map(({ id }) => id);
  const placed = queries
    .selectFrom("sessions")
    .selectAll()
    .select(sql<number>`array_position(${ids}::text[], id)`.as("place"))
    .where(sql<boolean>`id = any(${ids}::text[])`);
  const { rows } = await firstRows(queries, placed, { key: "place", order: "asc", limit, maxBytes: MAX_PAGE_BYTES });
  // A cursor holds the time by which its session was sorted, though that session may have moved on since.
  const read = keys.slice(0, rows.at(-1)?.place ?? limit);
  const more = read.length < keys.length;
  if (back) for (const list of [rows, read]) list.reverse();
  const [first, last] = [read[0], read.at(-1)];
  return {
    rows: rows.map(({ place, ...session }) => session),
    next: last && (back || more) ? { position: last.position, at: last.at, back: false } : null,
    previous: first && (back ? more : page) ? { position: first.position, at: first.at, back: true } : null,
  };
}
