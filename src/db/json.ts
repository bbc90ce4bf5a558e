import { type ColumnType, type RawBuilder, sql } from "kysely";

/** A value encoded for a `json` column. The type keeps what it holds, so a wrong value does not compile. */
export type Encoded<T> = string & { readonly holds?: T };

/** A `json` column: written through `json()`, read back as the value. Unlike `jsonb` and `text`, it can hold NUL. */
export type Json<T> = ColumnType<T, Encoded<T>, Encoded<T>>;

/** A `json` column that is NULL, or has a default, until it is written. */
export type OptionalJson<T, Empty = null> = ColumnType<T | Empty, Encoded<T> | Empty | undefined, Encoded<T> | Empty>;

export function json<T>(value: T): Encoded<T> {
  return JSON.stringify(value);
}

/** A field as `json()` writes it. */
export const fieldText = (name: string, value: string): string => `"${name}":${JSON.stringify(value)}`;

/** Whether JSON has one of these fields with this value, at any depth. PostgreSQL's operators refuse JSON that holds a NUL. */
export function hasField(column: string, names: readonly string[], value: string): RawBuilder<boolean> {
  const tests = names.map((name) => sql`strpos(${sql.ref(column)}::text, ${fieldText(name, value)}) > 0`);
  return sql`(${sql.join(tests, sql` or `)})`;
}
