import { sql } from "kysely";
import type { Queries } from "../database.ts";

interface Rights {
  role: string;
  database: string;
  mayCreate: boolean;
  /** For each schema that exists, whether the role can make and use tables in it. */
  usable: Record<string, boolean> | null;
}

/** Refuses a role that cannot have these schemas, with the SQL that mends it. Changes nothing. */
export async function checkRights(queries: Queries, schemas: readonly string[]): Promise<{ mayCreate: boolean }> {
  const { rows } = await sql<Rights>`
    select quote_ident(current_user) as role, quote_ident(current_database()) as database,
      has_database_privilege(current_database(), 'create') as "mayCreate",
      (select json_object_agg(nspname, has_schema_privilege(oid, 'usage') and has_schema_privilege(oid, 'create'))
        from pg_namespace where nspname = any(${schemas}::text[])) as usable`.execute(queries);
  const { role, database, mayCreate, usable } = rows[0] as Rights;
  const remedies = schemas.flatMap((schema) => {
    if (usable?.[schema] ?? mayCreate) return [];
    return usable?.[schema] === false
      ? `grant usage, create on schema ${schema} to ${role};`
      : `create schema ${schema} authorization ${role};`;
  });
  if (remedies.length === 0) return { mayCreate };
  throw new Error(
    [
      `The PostgreSQL role ${role} has nowhere to make Tenantry's tables. As an administrator, run this in the database ${database}:`,
      ...remedies,
    ].join("\n  "),
  );
}
