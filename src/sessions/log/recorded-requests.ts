import { type Insertable, type Selectable, sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import type { ExchangeTables } from "../../db/tables/exchanges.ts";
import type { Write } from "../state/apply.ts";
import type { RequestParts } from "./request-parts.ts";

/** Of one session's requests, counting only what each adds to the one before. */
export const MAX_RECORDED_BYTES = 64 * 2 ** 20;

type Table = ExchangeTables["recorded_requests"];
export type NewRequest = Omit<Insertable<Table>, "session_id">;

export const ABOUT_REQUEST = [
  ...(["position", "event_id", "thread_id", "kind", "model"] as const),
  ...(["bytes", "previous", "error", "created_at"] as const),
];
export type RecordedRequest = Pick<Selectable<Table>, (typeof ABOUT_REQUEST)[number]> & { kept: boolean };

export const KEPT = sql<boolean>`head_rest is not null`;

export function addRequest(request: NewRequest): Write {
  const added = sql`recorded as (insert into recorded_requests (session_id, ${sql.raw(Object.keys(request).join())})
    select id, ${sql.join(Object.values(request))} from session)`;
  return { parts: [added] };
}

export function failRequest(eventId: string, error: string): Write {
  const failed = sql`failed as (update recorded_requests set error = ${json(error)}
    where session_id = (select id from session) and event_id = ${eventId})`;
  return { parts: [failed] };
}

/** How many requests a session has on record, and what they take up. */
export async function measureRequests(queries: Queries, sessionId: string): Promise<{ count: number; bytes: number }> {
  const { rows } = await sql<{ count: number; bytes: number }>`
    select count(*)::int as count, coalesce(sum(octet_length(head_rest) + octet_length(messages_rest)), 0)::int as bytes
    from recorded_requests where session_id = ${sessionId}`.execute(queries);
  return rows[0] as { count: number; bytes: number };
}

/** The position of the request that a thread's next one builds on. */
export async function lastRequestOf(
  queries: Queries,
  sessionId: string,
  thread: string | null,
): Promise<number | undefined> {
  const last = await queries
    .selectFrom("recorded_requests")
    .select("position")
    .where("session_id", "=", sessionId)
    .where("thread_id", "is not distinct from", thread)
    .where("kind", "<>", "other")
    .where(KEPT)
    .orderBy("position", "desc")
    .limit(1)
    .executeTakeFirst();
  return last?.position;
}

/** Puts a kept request together. Of each one before it, only the bytes that it still has are fetched. */
export async function readRequest(queries: Queries, sessionId: string, position: number): Promise<RequestParts> {
  const { rows } = await sql<Record<keyof RequestParts, Uint8Array>>`
    with recursive chain (position, head_end, messages_end) as (
      select position, bytes, bytes from recorded_requests where session_id = ${sessionId} and position = ${position}
      union all
      select previous, least(head_end, head_shared), least(messages_end, messages_shared)
      from chain join recorded_requests using (position) where session_id = ${sessionId} and previous is not null
    )
    select substring(convert_to(head_rest, 'UTF8') for greatest(head_end - head_shared, 0)) as head,
      substring(convert_to(messages_rest, 'UTF8') for greatest(messages_end - messages_shared, 0)) as messages
    from chain join recorded_requests using (position)
    where session_id = ${sessionId} and (head_end > head_shared or messages_end > messages_shared)
    order by position`.execute(queries);
  return {
    head: Buffer.concat(rows.map(({ head }) => head)),
    messages: Buffer.concat(rows.map(({ messages }) => messages)),
  };
}
