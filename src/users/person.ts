// How to find one user in what is stored. Each test is exact, so an id that is part of another's matches only itself.
import { createHmac } from "node:crypto";
import { type RawBuilder, sql } from "kysely";
import { hasField } from "../db/json.ts";
import { deriveKey, type ServerSecret } from "../db/secret.ts";

export interface Person {
  tenant: string;
  user: string;
}

/** Stands for a user where their id may not be kept. Without the secret, a guess cannot be checked against it. */
export function subjectOf(secret: ServerSecret, { tenant, user }: Person): string {
  return createHmac("sha256", deriveKey(secret, "users"))
    .update(JSON.stringify([tenant, user]))
    .digest("hex");
}

/** For a column that holds a principal: whether the user acted, as themself or for another. */
export const actedIn = (column: string, user: string): RawBuilder<boolean> => hasField(column, ["user", "via"], user);

/** The ids of a user's deleted sessions. For one that an earlier release deleted, the first to spend in it counts as its owner. */
export function deletedSessionsOf({ tenant, user }: Person): RawBuilder<{ id: string }> {
  return sql`
    select id from deleted_sessions where tenant_id = ${tenant} and user_id = ${user} and not erased
    union all
    select session_id from (
      select distinct on (session_id) session_id, user_id from model_requests
      where tenant_id = ${tenant}
        and session_id in (select session_id from model_requests where tenant_id = ${tenant} and user_id = ${user})
      order by session_id, at
    ) first
    where user_id = ${user} and not exists (select from sessions where id = session_id)
      and not exists (select from deleted_sessions where id = session_id)`;
}
