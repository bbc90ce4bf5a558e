import { type Expression, type SqlBool, sql } from "kysely";

export type TimeRange = { [Bound in keyof typeof OPERATORS]?: Date | undefined };

const OPERATORS = { gt: ">", gte: ">=", lt: "<", lte: "<=" };

/** The condition that a column lies in the range. An empty range admits every row. */
export function within(column: string, range: TimeRange): Expression<SqlBool> {
  const bounds = Object.entries(OPERATORS).flatMap(([bound, operator]) => {
    const time = range[bound as keyof TimeRange];
    return time ? [sql`${sql.ref(column)} ${sql.raw(operator)} ${time}`] : [];
  });
  return sql`${sql.join([sql`true`, ...bounds], sql` and `)}`;
}
