import { type RawBuilder, sql } from "kysely";
import type { Tx } from "../../db/database.ts";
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
  /** When it happened, in epoch milliseconds, if streams were told of it beforehand. */
  at?: number;
  sender?: Principal;
  /** Whether it goes to the inbox. */
  queued?: boolean;
  thread_id?: string | null | undefined;
}

type NamedEvent = NewEvent & { id: string };
type LogEnd = { last_seq: number; updated_at: Date };

/** A condition on a session's row. */
export type Fence = RawBuilder<unknown>;

/** A notice holds 8000 bytes, with its topic. */
export const MAX_TOLD_BYTES = 7000;

export const newEventId = (): string => newId("sevt");

export const nameEvents = (events: readonly NewEvent[]): NamedEvent[] =>
  events.map((event) => ({ ...event, id: event.id ?? newEventId() }));

/** Adds to the log of a locked session, and tells its streams. */
export async function appendEvents(tx: Tx, sessionId: string, events: readonly NewEvent[]): Promise<StoredEvent[]> {
  if (events.length === 0) return [];
  const named = nameEvents(events);
  const returning = sql`id, tenant_id, last_seq, updated_at`;
  const { rows } = await logStatement<LogEnd>(sessionId, { events: named, returning }).execute(tx);
  return rows[0] ? storedEvents(named, rows[0]) : [];
}

interface Statement {
  events: readonly NamedEvent[];
  /** The ids of the events that leave the inbox, which may be among `events`. */
  processed?: readonly string[];
  /** Whether the session counts as updated even without an event. */
  touches?: boolean;
  set?: readonly RawBuilder<unknown>[];
  parts?: readonly RawBuilder<unknown>[];
  fence?: Fence | undefined;
  returning: RawBuilder<unknown>;
  /** Expressions of type text. */
  notices?: readonly RawBuilder<unknown>[];
}

/** One statement that updates a session's row, adds to its log and tells its streams. It gives the row, if that passes the fence. */
export function logStatement<Row>(sessionId: string, statement: Statement): RawBuilder<Row> {
  const { events, processed = [], fence = sql`true`, returning } = statement;
  const set = [sql`last_seq = last_seq + ${events.length}`, ...(statement.set ?? [])];
  const parts = [...(statement.parts ?? [])];
  const notices = [...(statement.notices ?? [])];

  if (events.length > 0 || statement.touches) set.push(sql`updated_at = clock_timestamp()`);
  if (events.length > 0) {
    const values = events.map(({ id, body, sender, at, queued = false, thread_id = null }, index) => {
      const [place, waits] = [index + 1 - events.length, queued && !processed.includes(id)];
      return sql`(${place}::int, ${id}, ${body.type}, ${json(body)}::json, ${sender ? json(sender) : null}::json, ${waits}::bool, ${at ?? null}::float8, ${thread_id}::text)`;
    });
    parts.push(sql`logged as (
      insert into events (session_id, seq, id, type, body, sender, created_at, processed_at, thread_id)
      select session.id, last_seq + place, event.id, type, body, sender, updated_at,
        case when not waits then coalesce(to_timestamp(at / 1000), updated_at) end, thread_id
      from session, (values ${sql.join(values)}) as event (place, id, type, body, sender, waits, at, thread_id))`);
    const hooks = events.flatMap((event) => webhookEventsOf(sessionId, event));
    if (hooks.length > 0) parts.push(sql`hooks as (${outboxInsert(sql`(select tenant_id from session)`, hooks)})`);
    // Events that fit ride on the notice, which saves each stream a query.
    const copy = JSON.stringify(events);
    const told =
      Buffer.byteLength(copy) > MAX_TOLD_BYTES
        ? ""
        : sql`format('[%s,%s,%s]', last_seq - ${events.length}, to_json(updated_at), ${copy}::text)`;
    notices.push(sql`${notice(streamTopic(sessionId), told)}::text`);
  }
  const earlier = processed.filter((id) => !events.some((event) => event.id === id));
  if (earlier.length > 0)
    parts.push(sql`processed as (update events set processed_at = clock_timestamp()
      where session_id = (select id from session) and id = any(${earlier}::text[]))`);

  const update = sql`session as (update sessions set ${sql.join(set)} where id = ${sessionId} and ${fence} returning ${returning})`;
  return sql<Row>`with ${sql.join([update, ...parts])} select *, concat(${sql.join([sql`''`, ...notices])}) as notices from session`;
}

/** Events as they were when they joined the log, which now ends with them. */
export function storedEvents(events: readonly NamedEvent[], { last_seq, updated_at }: LogEnd): StoredEvent[] {
  return events.map(({ id, body, sender = null, at, queued, thread_id }, index) => ({
    seq: last_seq - events.length + index + 1,
    id,
    body,
    sender,
    thread_id,
    processed_at: queued ? null : new Date(at ?? updated_at),
  }));
}

/** The events in such a statement's notice. */
export function toldEvents(data: string): StoredEvent[] {
  const [before, at, events] = JSON.parse(data) as [number, string, NamedEvent[]];
  return storedEvents(events, { last_seq: before + events.length, updated_at: new Date(at) });
}
