import { sql } from "kysely";
import type { Blobs } from "../../db/blobs/blobs.ts";
import type { Queries } from "../../db/database.ts";
import { getTenant } from "../../tenants/tenants.ts";
import { readUsage } from "../../tenants/usage.ts";
import { entryOf } from "../../workspace/files.ts";
import { userMemory } from "../../workspace/trees.ts";
import { APPROVERS_WORDS, allMentions, factsOf } from "../audit-records.ts";
import { deploymentsOf } from "../deployments.ts";
import { deletedSessionsOf, type Person } from "../person.ts";
import { contentOf, filesIn } from "./files.ts";
import { storesOf, writtenToOtherStores } from "./memories.ts";
import { rowsOf } from "./rows.ts";
import { sentToOthers, sessionsOf, teamsOf } from "./sessions.ts";

const USAGE_ROWS = 5000;

/** All that is held about a user, for `jsonPieces`. Nothing is read until it is asked for. */
export function holdingsOf(blobs: Blobs, person: Person): Record<string, AsyncGenerator<object>> {
  const { queries } = blobs;
  const { tenant, user } = person;
  const theirs = sql<boolean>`tenant_id = ${tenant} and user_id = ${user}`;
  const keys = queries
    .selectFrom("api_keys")
    .select(["position", "id", "roles", "label", "ending", "last_used_at", "created_at"]);
  const grants = queries
    .selectFrom("grants")
    .select(["position", "id", "agent_id", "server", "tool", "scope", "input", "rules", "granted_by", "created_at"]);
  const credentials = queries.selectFrom("records").select(["position", "id", "body", "created_at", "updated_at"]);
  const uploads = queries.selectFrom("files").selectAll().where("session_id", "is", null);
  const unknown = queries
    .selectFrom("unknown_calls")
    .select([
      "position",
      "id",
      "session_id",
      "server",
      "tool",
      "input",
      "outcome",
      "note",
      "started_at",
      "resolved_at",
    ]);
  // Any other total holds other users' amounts too.
  const totals = queries
    .selectFrom("allowance_totals")
    .select(["position", "name", "per", "label", "within_ms", "used", "max", "used_at"])
    .where(sql<boolean>`tenant_id = ${tenant} and used_by = ${user} and per in ('user', 'session')`);
  return {
    suspensions: rowsOf(
      queries,
      queries.selectFrom("suspensions").select(["position", "created_at"]).where(theirs),
      "position",
    ),
    allowances: rowsOf(queries, totals, "position"),
    unknown_calls: rowsOf(queries, unknown.where(theirs), "position"),
    keys: rowsOf(queries, keys.where(theirs), "position"),
    credentials: rowsOf(queries, credentials.where(theirs).where("kind", "=", "credential"), "position"),
    grants: rowsOf(queries, grants.where(theirs), "position"),
    deployments: deployments(queries, person),
    sessions: sessionsOf(blobs, person),
    sent_to_others: sentToOthers(queries, person),
    uploads: rowsOf(queries, uploads.where(theirs), "position", async (file) => {
      const { id, filename, mime_type, size, created_at, expires_at } = file;
      const content = await contentOf(blobs, tenant, (await entryOf(queries, file)).chunks);
      return { id, filename, mime_type, size, created_at, expires_at, ...content };
    }),
    memory: filesIn(blobs, userMemory(tenant, user)),
    memory_stores: storesOf(queries, person),
    written_to_other_stores: writtenToOtherStores(queries, person),
    teams: teamsOf(blobs, person),
    usage: usage(queries, person),
    audit: auditRecords(queries, person),
  };
}

async function* deployments(queries: Queries, person: Person): AsyncGenerator<object> {
  for await (const { id, body, created_at } of deploymentsOf(queries, person)) yield { id, ...body, created_at };
}

async function* usage(queries: Queries, { tenant, user }: Person): AsyncGenerator<object> {
  const groups = ["session", "day", "agent", "model"] as const;
  for (let offset = 0; ; offset += USAGE_ROWS) {
    const rows = await readUsage(queries, { tenant, user, groups, at: {}, offset, limit: USAGE_ROWS });
    yield* rows;
    if (rows.length < USAGE_ROWS) return;
  }
}

/** Of another user's record, only this user's part. */
async function* auditRecords(queries: Queries, person: Person): AsyncGenerator<object> {
  const { tenant, user } = person;
  const { position: chain } = await getTenant(queries, tenant);
  const { rows } = await sql<{ id: string }>`${deletedSessionsOf(person)}
    union all select id from sessions where tenant_id = ${tenant} and user_id = ${user}`.execute(queries);
  const sessions = sql`select unnest(${rows.map(({ id }) => id)}::text[])`;
  for await (const { record, fields, owns, acted } of allMentions(queries, { chain, user, sessions })) {
    const { position: seq, at, action, actor, session_id, tool } = record;
    const words = acted ? Object.fromEntries(APPROVERS_WORDS.map((name) => [name, fields[name]])) : {};
    yield { seq, at, action, actor, session_id, tool, ...(owns ? fields : { ...factsOf(fields), ...words }) };
  }
}
