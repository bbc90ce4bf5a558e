// One log holds the events of all of a session's threads. The session's stream has all but what its subagents say and are told.
import { type RawBuilder, sql } from "kysely";
import type { EventBody, StoredEvent } from "../log/events.ts";

const OWN_STREAM_ONLY: readonly EventBody["type"][] = [
  "agent.message",
  "agent.thinking",
  "agent.thread_context_compacted",
  "agent.thread_message_sent",
  "agent.thread_message_received",
];

/** With no `thread`, whether it is on the session's stream. */
export function isOnStream({ thread_id, body }: StoredEvent, thread?: string): boolean {
  return thread ? thread_id === thread : !thread_id || !OWN_STREAM_ONLY.includes(body.type);
}

/** The same for a row of `events`. */
export function onStream(thread?: string): RawBuilder<boolean> {
  const types = sql.join(OWN_STREAM_ONLY.map((type) => sql.lit(type)));
  return thread ? sql`thread_id = ${thread}` : sql`(thread_id is null or type not in (${types}))`;
}
