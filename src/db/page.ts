import { type SelectQueryBuilder, sql } from "kysely";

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
  query: SelectQueryBuilder<Tables, Table, Row>,
  { limit, order, page }: PageRequest,
): Promise<Page<Row>> {
  const back = page?.back ?? false;
  const ascending = (order === "asc") !== back;
  const position = sql.ref("position");
  const rest = page ? query.where(position, ascending ? ">" : "<", page.position) : query;
  const found = await rest
    .orderBy(position, ascending ? "asc" : "desc")
    .limit(limit + 1)
    .execute();
  const more = found.length > limit;
  const rows = found.slice(0, limit);
  if (back) rows.reverse();
  const [first, last] = [rows[0], rows.at(-1)];
  return {
    rows,
    next: last && (back || more) ? { position: last.position, back: false } : null,
    previous: first && (back ? more : page) ? { position: first.position, back: true } : null,
  };
}
