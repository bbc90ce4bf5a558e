// The audit log's account of calls, with what a replay needs to judge them again.
import { sql } from "kysely";
import { chainOf } from "../../audit/audit.ts";
import type { Outcome } from "../../config/policy-types.ts";
import type { Queries } from "../../db/database.ts";
import { type Cursor, type Page, readPage } from "../../db/page.ts";
import { Refusal } from "../../db/refusal.ts";
import { placeBefore, type Vantage } from "../history.ts";

export const ACTIONS = ["call.judged", "call.started", "approval.requested", "call.finished", "call.resolved"] as const;

export interface CallRecord {
  seq: number;
  at: string;
  action: (typeof ACTIONS)[number];
  call_id: string;
  session_id: string;
  user: string;
  server: string;
  tool: string;
  subagent?: string | undefined;
  /** Missing if its user was erased. */
  input?: Record<string, unknown> | undefined;
  outcome?: Outcome | undefined;
  /** On a request for a credential: the call had started, and has given its amounts back. */
  stopped?: true | undefined;
  // The rest is for "call.judged".
  verdict?: "allow" | "ask" | "deny" | undefined;
  rule?: string | undefined;
  needs?: string | undefined;
  approval_id?: string | undefined;
  always_ask?: true | undefined;
  /** `agent` is then the member that made the call. */
  member?: true | undefined;
  tenant_tools?: true | undefined;
  repeat?: true | undefined;
  inexact?: true | undefined;
  /** Where the log ended when the gate read the totals. Other calls may have started since. */
  totals_at?: number | undefined;
  origin_id?: string | undefined;
  /** Missing only if an earlier release wrote the record, and its session is gone. */
  agent?: string | undefined;
  roles: string[];
  /** The session's, as it is now. */
  metadata: Record<string, string>;
}

/** Oldest first. */
export async function listCallRecords(
  queries: Queries,
  tenant: string,
  { since, limit, page }: { since: Date | undefined; limit: number; page?: Cursor | undefined },
): Promise<Page<CallRecord>> {
  let query = queries
    .selectFrom("audit_records")
    .select(["position", "at", "action", "actor", "session_id", "tool", "body"])
    .where("chain", "=", chainOf(tenant))
    // As an expression, so that the records are read in order and not gathered by action for each step.
    .where(sql<boolean>`action || '' = any(${ACTIONS}::text[])`);
  if (since && !page) query = query.where("position", ">", placeBefore(tenant, since)).where("at", ">=", since);
  const { rows, ...cursors } = await readPage(queries, query, { limit, order: "asc", page });
  const distinct = (values: (string | null)[]): (string | null)[] => [...new Set(values)];
  const [sessions, keys] = await Promise.all([
    queries
      .selectFrom("sessions")
      .select(["id", "agent_id", "metadata"])
      .where(sql<boolean>`tenant_id = ${tenant} and id = any(${distinct(rows.map((row) => row.session_id))}::text[])`)
      .execute(),
    queries
      .selectFrom("api_keys")
      .select(["user_id", "roles"])
      .where(sql<boolean>`tenant_id = ${tenant} and user_id = any(${distinct(rows.map((row) => row.actor))}::text[])`)
      .orderBy("position")
      .execute(),
  ]);
  const sessionOf = new Map(sessions.map((session) => [session.id, session]));
  const rolesOf = new Map(keys.map(({ user_id, roles }) => [user_id, roles]));

  const records = rows.map(({ position: seq, at, action, actor: user, session_id, tool, body }): CallRecord => {
    const session = sessionOf.get(session_id as string);
    const { reason: _, original_input: __, ...recorded } = JSON.parse(body);
    // An earlier release recorded neither the agent nor the roles.
    const known = { agent: session?.agent_id, roles: rolesOf.get(user) ?? [], metadata: session?.metadata ?? {} };
    return { ...known, ...recorded, seq, at: at.toISOString(), action, session_id, user, tool };
  });
  return { ...cursors, rows: records };
}

/** From where a recorded call looked back. */
export async function vantageOf(queries: Queries, tenant: string, seq: number): Promise<Vantage> {
  const {
    actor: user,
    session_id,
    at,
    body,
  } = await queries
    .selectFrom("audit_records")
    .select(["actor", "session_id", "at", "body"])
    .where("chain", "=", chainOf(tenant))
    .where("position", "=", seq)
    .where("action", "in", ACTIONS)
    .executeTakeFirstOrThrow(
      () => new Refusal("not_found", `Record ${seq} is not of a call. Give the seq of one that is.`),
    );
  const session = session_id as string;
  return { tenant, user, session, origin: JSON.parse(body).origin_id ?? session, at, before: seq };
}
