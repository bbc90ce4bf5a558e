import { type SelectQueryBuilder, sql } from "kysely";
import type { Queries } from "./database.ts";
import { firstRows } from "./first-rows.ts";

/** A page ends with the row that takes it past this size. */
export const MAX_PAGE_BYTES = 8 * 2 ** 20;

/** A place in a list: the rows after `position` in the list's order or, going `back`, those before it. */
export interface Cursor {
  position: number;
  back: boolean;
}

export interface PageRequest {
  limit: number;
  order: "asc" | "desc";
  page?: Cursor | undefined;
}

export interface Page<Row> {
  rows: Row[];
  next: Cursor | null;
  previous: Cursor | null;
}

/** Pages through a table by its `position`, so rows that come or go meanwhile never shift a page. */
export async function readPage<Tables, Table extends keyof Tables, Row extends { position: number }>(
  queries: Queries,
  query: SelectQueryBuilder<Tables, Table, Row>,
  { limit, order, page }: PageRequest,
): Promise<Page<Row>> {
  const back = page?.back ?? false;
  const ascending = (order === "asc") !== back;
  const rest = page ? query.where(sql.ref("position"), ascending ? ">" : "<", page.position) : query;
  const { rows, more } = await firstRows(queries, rest, {
    key: "position",
    order: ascending ? "asc" : "desc",
    limit,
    maxBytes: MAX_PAGE_BYTES,
  });
  if (back) rows.reverse();
  const [first, last] = [rows[0], rows.at(-1)];
  return {
    rows,
    next: last && (back || more) ? { position: last.position, back: false } : null,
    previous: first && (back ? more : page) ? { position: first.position, back: true } : null,
  };
}

/** The rows of a query, of which no more than a page is in memory at once. `limit` is the length of a page. */
export async function* readPages<Tables, Table extends keyof Tables, Row extends { position: number }>(
  queries: Queries,
  query: SelectQueryBuilder<Tables, Table, Row>,
  { limit, order }: Omit<PageRequest, "page">,
): AsyncGenerator<Row> {
  for (let page: Cursor | null | undefined; page !== null; ) {
    const { rows, next }: Page<Row> = await readPage(queries, query, { limit, order, page });
    yield* rows;
    page = next;
  }
}
