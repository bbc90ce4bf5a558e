import { type Selectable, sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Counts, ThreadTables } from "../../db/tables/threads.ts";
import type { Session } from "../session.ts";

export type Thread = Omit<Selectable<ThreadTables["threads"]>, "step">;

export const COUNTS = [
  ...["cost_nanos", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_5m_tokens"],
  ...["cache_write_1h_tokens", "web_search_requests", "web_fetch_requests"],
] as const satisfies (keyof Counts)[];

export const THREAD_COLUMNS = [
  ...["session_id", "id", "position", "subagent", "agent", "tool_use_id", "waits_for", "running_since", "active_ms"],
  ...["created_at", "updated_at", "archived_at", ...COUNTS],
] as const satisfies (keyof Thread)[];

/** A thread takes its id from what began it: a session, or the call that gave it its first task. */
export const threadIdFrom = (id: string): string => id.replace(/^[a-z]+/, "sthr");

/** A fork keeps it, since the events that it copies name it. */
export const primaryThreadId = ({ id, origin_id }: Pick<Session, "id" | "origin_id">): string =>
  threadIdFrom(origin_id ?? id);

export function findThread(queries: Queries, session_id: string, id: string): Promise<Thread | undefined> {
  const threads = queries.selectFrom("threads").select(THREAD_COLUMNS);
  return threads.where((row) => row.and({ session_id, id })).executeTakeFirst();
}

/** Undefined for the primary thread. `field` is where a request's body has the id. */
export async function getThread(
  queries: Queries,
  session: Session,
  id: string,
  field?: string,
): Promise<Thread | undefined> {
  if (id === primaryThreadId(session)) return undefined;
  const thread = /^\w+$/.test(id) && (await findThread(queries, session.id, id));
  if (thread) return thread;
  throw new Refusal(
    field ? "invalid" : "not_found",
    `${field ? `${field}: ` : ""}Session ${session.id} has no such thread. List its threads for their ids.`,
  );
}

/** The threads that are on a task. */
export function busyThreads(queries: Queries, sessionId: string): Promise<Thread[]> {
  const threads = queries.selectFrom("threads").select(THREAD_COLUMNS).where("session_id", "=", sessionId);
  return threads.where("tool_use_id", "is not", null).orderBy("position").execute();
}

/** The primary thread's share: all that the session has used, less what its other threads have. */
export function primaryCounts(queries: Queries, sessionId: string): Promise<Counts> {
  const shares = COUNTS.map((count) =>
    sql<number>`(${sql.ref(`sessions.${count}`)} - coalesce(sum(${sql.ref(`threads.${count}`)}), 0))::bigint`.as(count),
  );
  return queries
    .selectFrom("sessions")
    .leftJoin("threads", "threads.session_id", "sessions.id")
    .select(shares)
    .where("sessions.id", "=", sessionId)
    .groupBy("sessions.id")
    .executeTakeFirstOrThrow();
}
