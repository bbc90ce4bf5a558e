import { type NotNull, sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { anySuspended } from "../../tenants/suspensions.ts";
import { type Session, UNLIMITED, VERSION, type Versioned } from "../session.ts";
import type { Message, Notice, SystemMessage } from "./events.ts";

export interface InboxItem {
  id: string;
  type: string;
  sender: Principal;
}

/** A session and its inbox at one moment. */
export interface Snapshot {
  session: Versioned;
  inbox: InboxItem[];
  /** Whether its tenant has `concurrent_turns`. */
  limited: boolean;
}

/** The events that no worker has acted on yet, oldest first. */
export function readInbox(queries: Queries, sessionId: string): Promise<InboxItem[]> {
  return queries
    .selectFrom("events")
    .select(["id", "type", "sender"])
    .where("session_id", "=", sessionId)
    .where("processed_at", "is", null)
    .orderBy("seq")
    .$narrowType<{ sender: NotNull }>()
    .execute();
}

export async function readSnapshot(queries: Queries, sessionId: string): Promise<Snapshot | undefined> {
  const { rows } = await sql<Versioned & { inbox: InboxItem[] | null; limited: boolean }>`
    select *, ${VERSION}, not ${UNLIMITED} as limited, (
      select json_agg(json_build_object('id', id, 'type', type, 'sender', sender) order by seq)
      from events where session_id = sessions.id and processed_at is null) as inbox
    from sessions where id = ${sessionId}`.execute(queries);
  if (!rows[0]) return undefined;
  const { inbox, limited, ...session } = rows[0];
  return { session, limited, inbox: inbox ?? [] };
}

export const isMessage = (item: { type: string }): boolean => item.type === "user.message";
export const isNotice = (item: { type: string }): boolean => item.type === "session.notice";
export const opensTurn = (item: { type: string }): boolean => isMessage(item) || isNotice(item);
export const isInterrupt = (item: { type: string }): boolean => item.type === "user.interrupt";

export interface SentMessage {
  message: Message | Notice;
  sentAt: Date;
  /** Whether a `system.message` came with it. */
  instructed: boolean;
  /** Whether its sender has been suspended since. */
  suspended: boolean;
}

export async function readMessage(queries: Queries, sessionId: string, eventId: string): Promise<SentMessage> {
  const { rows } = await sql<SentMessage>`
    select body as message, created_at as "sentAt", exists (
      select from events where session_id = sent.session_id and seq = sent.seq + 1 and type = 'system.message') as instructed,
      ${anySuspended(sql`sender->>'tenant'`, [sql`sender->>'user'`, sql`sender->>'via'`])} as suspended
    from events sent where session_id = ${sessionId} and id = ${eventId}`.execute(queries);
  return rows[0] as SentMessage;
}

/** The text of each system message up to the one that came with a message, oldest first. */
export async function readInstructions(queries: Queries, sessionId: string, eventId: string): Promise<string[]> {
  const { rows } = await sql<{ body: SystemMessage }>`
    select body from events where session_id = ${sessionId} and type = 'system.message'
      and seq <= (select seq + 1 from events where session_id = ${sessionId} and id = ${eventId})
    order by seq`.execute(queries);
  return rows.map(({ body }) => body.content.map(({ text }) => text).join("\n\n"));
}

/** A session's user, with the roles of their latest message there. */
export async function ownerOf(queries: Queries, { id, tenant_id: tenant, user_id: user }: Session): Promise<Principal> {
  const { rows } = await sql<{ sender: Principal }>`
    select sender from events where session_id = ${id} and type = 'user.message' and sender->>'user' = ${user}
    order by seq desc limit 1`.execute(queries);
  return { tenant, user, roles: rows[0]?.sender.roles ?? [] };
}
