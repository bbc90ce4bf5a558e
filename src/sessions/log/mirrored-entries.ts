import { type RawBuilder, sql } from "kysely";
import { json } from "../../db/json.ts";
import type { TranscriptEntry } from "../../db/tables/transcripts.ts";

/**
 * The part of a write that adds to one of the session's transcripts, "" being the main one. An entry whose `uuid` is stored
 * is skipped. It keeps no summary, since only a plain `query()` lists sessions by those.
 */
export function addEntries(subpath: string, entries: readonly TranscriptEntry[]): RawBuilder<unknown> {
  const name = sql.raw(subpath ? "subagent" : "main");
  return sql`${name}_transcript as (
      insert into transcripts (project_key, session_id, subpath, mtime)
      select tenant_id, id, ${subpath}, ${Date.now()} from session
      on conflict (project_key, session_id, subpath) do update set mtime = excluded.mtime
      returning id
    ), ${name}_entries as (
      insert into transcript_entries (transcript_id, uuid, entry)
      select id, uuid, entry::json from ${name}_transcript,
        unnest(${entries.map(({ uuid }) => uuid ?? null)}::text[], ${entries.map(json)}::text[]) with ordinality as given (uuid, entry, n)
      order by n on conflict do nothing)`;
}
