// Searching a session's title and messages. They are matched as JSON text, since PostgreSQL's JSON operators refuse a NUL.
import { type RawBuilder, sql } from "kysely";
import { anyCase } from "./any-case.ts";

/** Whole characters of one JSON string, so that a match starts neither inside an escape nor past the closing quote. */
const INSIDE_STRING = String.raw`(?:[^"\\]|\\[^u]|\\u[0-9a-f]{4})*`;

/** A regular expression for a character as JSON writes it. */
const literal = (character: string): string =>
  JSON.stringify(character)
    .slice(1, -1)
    .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Whether each word is in the title of a row of `sessions`, or in the text of one of its messages. */
export function mentions(words: readonly string[] = []): RawBuilder<boolean> {
  const tests = words.map((word) => {
    const pattern = INSIDE_STRING + anyCase(word, literal);
    // Not `exists`, which the planner may turn into one pass over every tenant's events.
    return sql`(sessions.title::text ~ ${`^"${pattern}`} or (
      select true from events
      where session_id = sessions.id and type in ('user.message', 'agent.message') and thread_id is null
        and body::text ~ ${`"text":"${pattern}`}
      limit 1))`;
  });
  return sql`${sql.join([sql`true`, ...tests], sql` and `)}`;
}
