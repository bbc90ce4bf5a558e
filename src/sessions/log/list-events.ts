import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { type TimeRange, within } from "../../db/time-range.ts";
import type { EventBody, StoredEvent } from "./events.ts";

export interface EventQuery {
  /** The `seq` of the last event that the reader has, in this order. */
  after?: number | undefined;
  order: "asc" | "desc";
  limit: number;
  /** The page ends with the event that takes it past this size. */
  maxBytes: number;
  types?: string[] | undefined;
  processed?: TimeRange;
}

/** A page of a session's log. The caller has checked that the reader may see the session. */
export async function listEvents(
  queries: Queries,
  sessionId: string,
  { after, order, limit, maxBytes, types, processed = {} }: EventQuery,
): Promise<{ events: StoredEvent[]; more: boolean }> {
  let matching = queries
    .selectFrom("events")
    .selectAll()
    .where("session_id", "=", sessionId)
    .where(within("processed_at", processed));
  if (after !== undefined) matching = matching.where("seq", order === "asc" ? ">" : "<", after);
  if (types) matching = matching.where("type", "in", types);

  const bytesBefore = sql`coalesce(sum(octet_length(body::text))
    over (order by seq ${sql.raw(order)} rows between unbounded preceding and 1 preceding), 0)`;
  const rows = await queries
    .selectFrom(
      matching
        .orderBy("seq", order)
        .limit(limit + 1)
        .as("page"),
    )
    .select(["seq", "id", "sender", "processed_at"])
    .select(sql<EventBody | null>`case when ${bytesBefore} < ${maxBytes} then body end`.as("body"))
    .orderBy("seq", order)
    .execute();
  const events = rows.slice(0, limit).filter((row): row is StoredEvent => row.body !== null);
  return { events, more: events.length < rows.length };
}

export async function findEventSeq(queries: Queries, sessionId: string, eventId: string): Promise<number | undefined> {
  const query = queries
    .selectFrom("events")
    .select("seq")
    .where("session_id", "=", sessionId)
    .where("id", "=", eventId);
  return (await query.executeTakeFirst())?.seq;
}
