import { type RawBuilder, sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { newId } from "../../db/ids.ts";
import { json } from "../../db/json.ts";
import { notice } from "../../db/notices.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { outboxInsert } from "../../tenants/webhooks.ts";
import { streamTopic } from "../topics.ts";
import type { EventBody, StoredEvent } from "./events.ts";
import { webhookEventsOf } from "./webhook-events.ts";

export interface NewEvent {
  body: EventBody;
  /** For an event whose id was given out beforehand. */
  id?: string;
  sender?: Principal;
  /** Whether it waits in the inbox for a worker. */
  queued?: boolean;
}

/** A condition on a session's row. */
export type Fence = RawBuilder<unknown>;

/** A notice holds 8000 bytes, with its topic. */
const MAX_TOLD_BYTES = 7000;

export const newEventId = (): string => newId("sevt");

/** Adds to the log of a session that the transaction has locked, or whose row passes `fence`, and tells its streams. */
export async function appendEvents(
  tx: Queries,
  sessionId: string,
  events: readonly NewEvent[],
  fence: Fence = sql`true`,
): Promise<StoredEvent[]> {
  if (events.length === 0) return [];
  const named = events.map((event) => ({ ...event, id: event.id ?? newEventId() }));
  const values = named.map(
    ({ id, body, sender, queued = false }, index) =>
      sql`(${index + 1}::int, ${id}, ${body.type}, ${json(body)}::json, ${sender ? json(sender) : null}::json, ${queued}::bool)`,
  );
  const hooks = events.flatMap(({ body }) => webhookEventsOf(sessionId, body));
  const outbox =
    hooks.length > 0 ? sql`, hooks as (${outboxInsert(sql`(select tenant_id from session)`, hooks)})` : sql``;
  // Events that fit ride on the notice, which saves each stream a query.
  const copy = JSON.stringify(named);
  const told =
    Buffer.byteLength(copy) > MAX_TOLD_BYTES
      ? ""
      : sql`format('[%s,%s,%s]', last_seq - ${events.length}, to_json(updated_at), ${copy}::text)`;
  const { rows } = await sql<Pick<StoredEvent, "seq" | "processed_at">>`
    with session as (
      update sessions set last_seq = last_seq + ${events.length}, updated_at = clock_timestamp()
      where id = ${sessionId} and ${fence}
      returning id, tenant_id, last_seq - ${events.length} as before, updated_at, ${notice(streamTopic(sessionId), told)}
    )${outbox}
    insert into events (session_id, seq, id, type, body, sender, created_at, processed_at)
    select session.id, before + n, event.id, type, body, sender, updated_at, case when not queued then updated_at end
    from session, (values ${sql.join(values)}) as event (n, id, type, body, sender, queued)
    order by n
    returning seq, processed_at`.execute(tx);
  return named
    .slice(0, rows.length)
    .map(({ id, body, sender = null }, index) => ({ ...rows[index], id, body, sender }) as StoredEvent);
}

/** The events in such a notice. */
export function toldEvents(data: string): StoredEvent[] {
  const [before, at, events] = JSON.parse(data) as [number, string, (NewEvent & { id: string })[]];
  return events.map(({ id, body, sender = null, queued }, index) => ({
    seq: before + index + 1,
    id,
    body,
    sender,
    processed_at: queued ? null : new Date(at),
  }));
}
