import { foldSessionSummary, type SessionKey } from "@anthropic-ai/claude-agent-sdk";
import { type ExpressionBuilder, type ExpressionWrapper, type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import type { Queries, Tx } from "../db/database.ts";
import { json } from "../db/json.ts";
import type { Tables } from "../db/tables/index.ts";
import type { TranscriptEntry } from "../db/tables/transcripts.ts";

export type TranscriptKey = SessionKey;

/** Keeps one statement well under PostgreSQL's limit on parameters. */
const ROWS_PER_INSERT = 2000;

/** Entries whose `uuid` is already stored are skipped, so an append can be repeated. */
export async function appendTranscript(tx: Tx, key: TranscriptKey, entries: readonly TranscriptEntry[]): Promise<void> {
  if (entries.length === 0) return;
  const mtime = Date.now();
  // Also locks the transcript's row, which makes racing appends take turns.
  const { id, summary } = await tx
    .insertInto("transcripts")
    .values({ project_key: key.projectKey, session_id: key.sessionId, subpath: key.subpath ?? "", mtime })
    .onConflict((conflict) => conflict.columns(["project_key", "session_id", "subpath"]).doUpdateSet({ mtime }))
    .returning(["id", "summary"])
    .executeTakeFirstOrThrow();

  const added = new Set<string | null>();
  for (let start = 0; start < entries.length; start += ROWS_PER_INSERT) {
    const rows = entries
      .slice(start, start + ROWS_PER_INSERT)
      .map((entry) => ({ transcript_id: id, uuid: entry.uuid ?? null, entry: json(entry) }));
    const inserted = await tx
      .insertInto("transcript_entries")
      .values(rows)
      .onConflict((conflict) => conflict.doNothing())
      .returning("uuid")
      .execute();
    for (const { uuid } of inserted) added.add(uuid);
  }
  if (key.subpath) return;

  const before = summary ? { sessionId: key.sessionId, mtime, data: summary } : undefined;
  const stored = json(summary);
  const fresh = entries.filter(({ uuid }) => added.has(uuid ?? null));
  const folded = json(foldSessionSummary(before, key, fresh, { mtime }).data);
  if (folded !== stored) await tx.updateTable("transcripts").set({ summary: folded }).where("id", "=", id).execute();
}

export async function loadTranscript(queries: Queries, key: TranscriptKey): Promise<TranscriptEntry[]> {
  const rows = await queries
    .selectFrom("transcript_entries")
    .select("entry")
    .where("transcript_id", "=", idOf(queries, key))
    .orderBy("position")
    .execute();
  return rows.map(({ entry }) => entry);
}

/** Replaces every entry after the first `keep`, all or nothing. */
export async function rewriteTranscript(
  tx: Tx,
  key: TranscriptKey,
  keep: number,
  entries: readonly TranscriptEntry[],
): Promise<void> {
  const id = idOf(tx, key);
  await sql`
    delete from transcript_entries where transcript_id = ${id} and position >= (
      select position from transcript_entries where transcript_id = ${id} order by position offset ${keep} limit 1
    )`.execute(tx);
  await appendTranscript(tx, key, entries);
}

/** Matches all of a session's transcripts, its subagents' included. */
export function ofSession(
  key: TranscriptKey,
): (where: ExpressionBuilder<Tables, "transcripts">) => ExpressionWrapper<Tables, "transcripts", SqlBool> {
  return (where) => where.and({ project_key: key.projectKey, session_id: key.sessionId });
}

function idOf(queries: Queries, key: TranscriptKey): SelectQueryBuilder<Tables, "transcripts", { id: number }> {
  return queries
    .selectFrom("transcripts")
    .select("id")
    .where(ofSession(key))
    .where("subpath", "=", key.subpath ?? "");
}
