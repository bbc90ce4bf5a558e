// A front end names its conversations and messages itself. Each name counts only for the user who gave it.
import { createHash } from "node:crypto";
import { sql } from "kysely";
import type { Queries, Tx } from "../../db/database.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { type Session, VERSION, type Versioned } from "../session.ts";

const CHAT_LOCKS = 7400_0007;

const digest = (...parts: string[]): string => createHash("sha256").update(JSON.stringify(parts)).digest("hex");

export const chatKey = ({ tenant, user }: Principal, agent: string, chat: string): string =>
  digest(tenant, user, agent, chat);

/** The id of a message's event. One that came another way is known to the front end by that id already. */
export function messageEventId(key: string, clientId: string): string {
  return /^sevt_[0-9a-f]{32}$/.test(clientId) ? clientId : `sevt_${digest(key, clientId).slice(0, 32)}`;
}

/** `seen` is the `seq` of the event with this id, if the session has it. */
export function findChat(
  queries: Queries,
  key: string,
  eventId = "",
): Promise<(Versioned & { seen: number | null }) | undefined> {
  return queries
    .selectFrom("sessions")
    .selectAll()
    .select([
      VERSION,
      sql<number | null>`(select seq from events where session_id = sessions.id and id = ${eventId})`.as("seen"),
    ])
    .where("chat_key", "=", key)
    .executeTakeFirst();
}

/** Locks a chat's session. If there is none, no other transaction makes one until this has ended. */
export async function lockChat(tx: Tx, key: string): Promise<Session | undefined> {
  await sql`select pg_advisory_xact_lock(${sql.lit(CHAT_LOCKS)}, hashtext(${key}))`.execute(tx);
  return tx.selectFrom("sessions").selectAll().where("chat_key", "=", key).forNoKeyUpdate().executeTakeFirst();
}
