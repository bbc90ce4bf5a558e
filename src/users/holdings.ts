// Whether anything is stored under a user's id.
import { sql } from "kysely";
import type { Queries } from "../db/database.ts";
import { getTenant } from "../tenants/tenants.ts";
import { allMentions } from "./audit-records.ts";
import { actedIn, type Person } from "./person.ts";

type Holding =
  "api_keys" | "sessions" | "files" | "grants" | "records" | "deleted_sessions" | "suspensions" | "memory_versions";

async function hasAny(queries: Queries, { tenant, user }: Person, tables: readonly Holding[]): Promise<boolean> {
  for (const table of tables) {
    const theirs = queries
      .selectFrom(table)
      .select("user_id")
      .where("tenant_id", "=", tenant)
      .where("user_id", "=", user);
    if (await theirs.limit(1).executeTakeFirst()) return true;
  }
  return false;
}

export const isKnown = (queries: Queries, person: Person): Promise<boolean> =>
  hasAny(queries, person, ["api_keys", "sessions"]);

/** Whether they have something that an erasure deletes, or a deleted session that it has yet to go through. */
export function ownsAnything(queries: Queries, person: Person): Promise<boolean> {
  return hasAny(queries, person, [
    "api_keys",
    "sessions",
    "files",
    "grants",
    "records",
    "deleted_sessions",
    "suspensions",
    "memory_versions",
  ]);
}

/** Whether their id has been stored again since an erasure. */
export async function hasReturned(queries: Queries, person: Person, since: Date): Promise<boolean> {
  const { tenant, user } = person;
  if (await ownsAnything(queries, person)) return true;
  const { rows } = await sql`
    select from model_requests where tenant_id = ${tenant} and at >= ${since} and user_id = ${user}
    union all select from events where created_at >= ${since} and ${actedIn("sender", user)}
      and session_id in (select id from sessions where tenant_id = ${tenant} and updated_at >= ${since})
    limit 1`.execute(queries);
  if (rows.length > 0) return true;
  const search = { chain: (await getTenant(queries, tenant)).position, user, sessions: sql`select null::text` };
  return !(await allMentions(queries, search).next()).done;
}
