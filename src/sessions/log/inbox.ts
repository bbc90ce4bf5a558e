import { type NotNull, sql } from "kysely";
import type { Queries, Tx } from "../../db/database.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { Message, SystemMessage } from "./events.ts";

export interface InboxItem {
  id: string;
  type: string;
  sender: Principal;
  created_at: Date;
}

/** The user events that no worker has acted on yet, oldest first. */
export function readInbox(queries: Queries, sessionId: string): Promise<InboxItem[]> {
  return queries
    .selectFrom("events")
    .select(["id", "type", "sender", "created_at"])
    .where("session_id", "=", sessionId)
    .where("processed_at", "is", null)
    .orderBy("seq")
    .$narrowType<{ sender: NotNull }>()
    .execute();
}

export async function markProcessed(tx: Tx, sessionId: string, items: readonly InboxItem[]): Promise<void> {
  if (items.length === 0) return;
  const ids = items.map(({ id }) => id);
  await tx
    .updateTable("events")
    .set({ processed_at: sql`clock_timestamp()` })
    .where("session_id", "=", sessionId)
    .where("id", "in", ids)
    .execute();
}

export const isMessage = (item: { type: string }): boolean => item.type === "user.message";
export const isInterrupt = (item: { type: string }): boolean => item.type === "user.interrupt";

/** A stored message, and the system message that was sent with it, if one was. */
export async function readMessage(
  queries: Queries,
  sessionId: string,
  eventId: string,
): Promise<[Message, SystemMessage?]> {
  const { rows } = await sql<{ body: Message | SystemMessage }>`
    select event.body from events message join events event using (session_id)
    where session_id = ${sessionId} and message.id = ${eventId} and event.seq between message.seq and message.seq + 1
      and (event.seq = message.seq or event.type = 'system.message')
    order by event.seq`.execute(queries);
  return rows.map(({ body }) => body) as [Message, SystemMessage?];
}

/** The text of each system message up to the one that came with a message, oldest first. */
export async function readInstructions(queries: Queries, sessionId: string, eventId: string): Promise<string[]> {
  const { rows } = await sql<{ body: SystemMessage }>`
    select body from events where session_id = ${sessionId} and type = 'system.message'
      and seq <= (select seq + 1 from events where session_id = ${sessionId} and id = ${eventId})
    order by seq`.execute(queries);
  return rows.map(({ body }) => body.content.map(({ text }) => text).join("\n\n"));
}
