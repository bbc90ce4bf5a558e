import { type SelectQueryBuilder, sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { firstRows } from "../../db/first-rows.ts";

const PAGE = { order: "asc", limit: 500, maxBytes: 2 ** 20 } as const;

/** A query's rows in the order of `key`, a page at a time. `position` only orders them, and is left out. */
export async function* rowsOf<Tables, Table extends keyof Tables, Row, Shown = Omit<Row, "position">>(
  queries: Queries,
  query: SelectQueryBuilder<Tables, Table, Row>,
  key: keyof Row & string,
  show?: (row: Row) => Shown | Promise<Shown>,
): AsyncGenerator<Shown> {
  for (let rest = query; ; ) {
    const { rows, more } = await firstRows(queries, rest, { ...PAGE, key });
    for (const row of rows) yield show ? await show(row) : ({ ...row, position: undefined } as Shown);
    if (!more) return;
    rest = query.where(sql.ref(key), ">", rows.at(-1)?.[key]);
  }
}
