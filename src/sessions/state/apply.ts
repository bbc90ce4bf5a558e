// The one writer of a session's state. The table's types refuse any other.

import { type RawBuilder, sql } from "kysely";
import type { PgBoss } from "pg-boss";
import type { Queries, Tx } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import { notice } from "../../db/notices.ts";
import { realNow } from "../../db/real-time.ts";
import type { SessionState } from "../../db/tables/sessions.ts";
import { sendHoldJob } from "../dispatch/hold-jobs.ts";
import { type Fence, logStatement, type NewEvent, nameEvents, storedEvents } from "../log/append-events.ts";
import type { StoredEvent } from "../log/events.ts";
import { type Session, VERSION, type Versioned } from "../session.ts";
import { END_TASKS } from "../threads/status.ts";
import { inboxTopic, SLOTS_TOPIC } from "../topics.ts";
import type { Change, Effects } from "./change.ts";
import { transition } from "./transition.ts";

/** All that one statement does to a session. */
export interface Write {
  changes?: readonly Change[];
  /** These go ahead of the events that the changes make. */
  events?: readonly NewEvent[];
  /** Columns that are not the state machine's. */
  set?: Partial<Omit<Session, keyof SessionState>>;
  /** Writes to other tables, as `name as (…)`. Each selects from `session`, which is empty if the fence fails. */
  parts?: readonly RawBuilder<unknown>[];
  /** Tells the session's runner more than that it should look. It may select from `session`. */
  tell?(patch: Effects["patch"]): RawBuilder<unknown> | undefined;
}

export interface Written extends Pick<Effects, "processed" | "wake"> {
  session: Versioned;
  /** The write's own `events`. */
  stored: StoredEvent[];
}

/** One that joins the line meanwhile sends a notice of its own. */
const CALL_LINE = sql`(select ${notice(SLOTS_TOPIC)}::text from sessions queued
  where queued.tenant_id = session.tenant_id and queued.queued_at is not null limit 1)`;
const CLEAR_JOURNAL = sql`cleared as (delete from journal where session_id = (select id from session))`;

export function joinWrites(...writes: Write[]): Write {
  return {
    changes: writes.flatMap(({ changes = [] }) => changes),
    events: writes.flatMap(({ events = [] }) => events),
    set: Object.assign({}, ...writes.map(({ set }) => set)),
    parts: writes.flatMap(({ parts = [] }) => parts),
  };
}

/** Changes a locked session, and gives it as it then stands. */
export async function apply(tx: Tx, boss: PgBoss, session: Session, ...changes: Change[]): Promise<Session> {
  return (await applyWrite(tx, boss, session, { changes })).session;
}

export async function applyWrite(tx: Tx, boss: PgBoss, session: Session, write: Write): Promise<Written> {
  const written = (await writeSession(tx, session, write)) as Written;
  const job = written.wake.find((wake) => wake.startsWith("job"));
  if (job) await sendHoldJob(tx, boss, session, job === "job later" ? "later" : job === "job ahead" ? "ahead" : "now");
  return written;
}

/**
 * Makes a write in one statement, which needs no lock if `fence` proves that `session` is still the row. Undefined if the fence
 * fails. It sends no job, so outside a transaction it is only for a session that is held.
 */
export async function writeSession(
  queries: Queries,
  session: Session,
  { changes = [], events = [], set, parts = [], tell }: Write,
  fence?: Fence,
): Promise<Written | undefined> {
  const now = realNow();
  const { patch, processed, wake, ...made } = transition(session, changes, now);
  const all = nameEvents([...events, ...made.events.map((body) => ({ body }))]);
  const notices = [
    ...(wake.includes("runner") ? [sql`${notice(inboxTopic(session.id), tell?.(patch))}::text`] : []),
    ...(wake.includes("line") ? [CALL_LINE] : []),
  ];
  const columns = Object.entries({ ...set, ...patch });
  const times = columns.flatMap(([column, value]) => (value instanceof Date ? [column] : []));
  const { rows } = await logStatement<Pick<Versioned, "last_seq" | "updated_at" | "version"> & { notices: string }>(
    session.id,
    {
      events: all,
      processed,
      touches: patch.archived_at !== undefined,
      set: columns.map(([column, value]) => assign(column, value, now)),
      parts: session.turn && patch.turn === null ? [...parts, CLEAR_JOURNAL, END_TASKS] : parts,
      fence,
      returning: sql`${sql.raw(["id, tenant_id, last_seq, updated_at", ...times].join())}, ${VERSION}`,
      notices,
    },
  ).execute(queries);
  if (!rows[0]) return undefined;
  const { notices: _, ...row } = rows[0];
  return {
    session: { ...session, ...set, ...patch, ...row },
    processed,
    wake,
    stored: storedEvents(all, row).slice(0, events.length),
  };
}

/** A time is taken from the database's clock, which is the one that all servers share. */
function assign(column: string, value: unknown, now: number): RawBuilder<unknown> {
  if (value instanceof Date)
    return sql`${sql.raw(column)} = clock_timestamp() + ${value.getTime() - now}::float8 * interval '1 ms'`;
  return sql`${sql.raw(column)} = ${typeof value === "object" && value ? json(value) : value}`;
}
