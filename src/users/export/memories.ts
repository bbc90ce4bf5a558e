import { type RawBuilder, sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { selectRecords } from "../../tenants/records.ts";
import type { Person } from "../person.ts";
import { rowsOf } from "./rows.ts";

function versions(queries: Queries, which: RawBuilder<boolean>): AsyncGenerator<object> {
  const rows = queries
    .selectFrom("memory_versions")
    .select(["position", "id", "store_id", "memory_id", "operation", "path", "content", "session_id"])
    .select(["created_at", "redacted_at", sql<boolean>`replaced_at is null`.as("current")])
    .where(which);
  return rowsOf(queries, rows, "position");
}

/** A user's own memory stores, with every version, whoever wrote it. */
export function storesOf(queries: Queries, { tenant, user }: Person): AsyncGenerator<object> {
  const theirs = selectRecords(queries, tenant, "memory_store", { user, includeArchived: true });
  return rowsOf(queries, theirs, "position", ({ id, body, created_at, archived_at }) => ({
    ...{ id, ...body, created_at, archived_at },
    versions: versions(queries, sql`store_id = ${id}`),
  }));
}

/** The versions that they or their sessions wrote in any other store. */
export function writtenToOtherStores(queries: Queries, { tenant, user }: Person): AsyncGenerator<object> {
  return versions(
    queries,
    sql`tenant_id = ${tenant} and user_id = ${user}
      and store_id not in (select id from records where tenant_id = ${tenant} and user_id = ${user})`,
  );
}
