import { type RawBuilder, sql } from "kysely";
import type { Connection, Queries } from "./database.ts";

const CHANNEL = "tenantry";

/**
 * Hears a topic in any process that shares the database, until the returned function is called. Notices are best
 * effort: after a lost connection every listener is called with "", which means "look again".
 */
export type Listen = (topic: string, listener: (data: string) => void) => () => void;

/** An SQL expression that sends a notice on commit. A topic has no spaces; with its data it fits 8000 bytes. */
export function notice(topic: string, data: string | RawBuilder<unknown> = ""): RawBuilder<unknown> {
  return sql`pg_notify(${sql.lit(CHANNEL)}, ${typeof data === "string" ? `${topic} ${data}` : sql`${`${topic} `}::text || ${data}`})`;
}

export async function notify(queries: Queries, topic: string, data = ""): Promise<void> {
  await sql`select ${notice(topic, data)}`.execute(queries);
}

export async function startListening(connection: Connection): Promise<Listen> {
  const topics = new Map<string, Set<(data: string) => void>>();
  await connection.subscribe(
    CHANNEL,
    (payload) => {
      const gap = payload.indexOf(" ");
      for (const listener of topics.get(payload.slice(0, gap)) ?? []) listener(payload.slice(gap + 1));
    },
    () => {
      for (const listeners of topics.values()) for (const listener of listeners) listener("");
    },
  );
  return (topic, listener) => {
    const listeners = topics.get(topic) ?? new Set();
    topics.set(topic, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) topics.delete(topic);
    };
  };
}
