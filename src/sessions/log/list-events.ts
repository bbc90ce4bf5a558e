import type { RawBuilder } from "kysely";
import type { Queries } from "../../db/database.ts";
import { firstRows, type RowBounds } from "../../db/first-rows.ts";
import { type TimeRange, within } from "../../db/time-range.ts";
import type { StoredEvent } from "./events.ts";

export interface EventQuery extends Omit<RowBounds, "key"> {
  /** The `seq` of the last event that the reader has, in this order. */
  after?: number | undefined;
  types?: string[] | undefined;
  processed?: TimeRange;
  only?: RawBuilder<boolean>;
}

/** A page of a session's log. The caller has checked that the reader may see the session. */
export async function listEvents(
  queries: Queries,
  sessionId: string,
  { after, types, processed = {}, only, ...bounds }: EventQuery,
): Promise<{ events: StoredEvent[]; bytes: number; more: boolean }> {
  let matching = queries
    .selectFrom("events")
    .select(["seq", "id", "body", "sender", "processed_at", "thread_id"])
    .where("session_id", "=", sessionId)
    .where(within("processed_at", processed));
  if (after !== undefined) matching = matching.where("seq", bounds.order === "asc" ? ">" : "<", after);
  if (only) matching = matching.where(only);
  if (types) matching = matching.where("type", "in", types);

  const { rows, ...rest } = await firstRows(queries, matching.$castTo<StoredEvent>(), { ...bounds, key: "seq" });
  return { events: rows, ...rest };
}

export async function findEventSeq(queries: Queries, sessionId: string, eventId: string): Promise<number | undefined> {
  const query = queries
    .selectFrom("events")
    .select("seq")
    .where("session_id", "=", sessionId)
    .where("id", "=", eventId);
  return (await query.executeTakeFirst())?.seq;
}
