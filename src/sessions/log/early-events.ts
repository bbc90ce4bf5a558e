// An event that streams are told of before it is stored. Its id ends in the log's length at that time, so that a reader can
// resume from it whether or not it has been stored since.
import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { notice } from "../../db/notices.ts";
import { streamTopic } from "../topics.ts";
import { type NewEvent, newEventId } from "./append-events.ts";
import type { EarlyEvent } from "./events.ts";

/** Gives the event to store, or undefined if the session is no longer in this epoch. */
export async function tellEarly(
  queries: Queries,
  { id: sessionId, epoch }: { id: string; epoch: number },
  body: EarlyEvent["body"],
): Promise<(NewEvent & { id: string }) | undefined> {
  const [stem, at] = [newEventId(), Date.now()];
  const told = sql`json_build_object('kind', 'early', 'id', id, 'at', ${at}::int8, 'body', ${JSON.stringify(body)}::json)::text`;
  const { rows } = await sql<{ id: string }>`
    select id, ${notice(streamTopic(sessionId), told)}::text from (
      select ${stem}::text || '_' || last_seq as id from sessions where id = ${sessionId} and epoch = ${epoch}) early`.execute(
    queries,
  );
  return rows[0] && { id: rows[0].id, at, body };
}

/** The `seq` of the event that an early one follows. Undefined for any other id. */
export function seqBefore(eventId: string): number | undefined {
  const seq = /^sevt_[0-9a-f]{32}_(\d{1,15})$/.exec(eventId)?.[1];
  return seq === undefined ? undefined : Number(seq);
}
