import type { SessionStore } from "@anthropic-ai/claude-agent-sdk";
import type { Queries } from "../db/database.ts";
import { appendTranscript, loadTranscript, ofSession } from "./transcripts.ts";

/** The Agent SDK's `SessionStore`, over the same tables and functions that workers use. */
export function sessionStore(queries: Queries): Required<SessionStore> {
  const listMain = (
    projectKey: string,
  ): Promise<{ sessionId: string; mtime: number; summary: Record<string, unknown> | null }[]> =>
    queries
      .selectFrom("transcripts")
      .select(["session_id as sessionId", "mtime", "summary"])
      .where("project_key", "=", projectKey)
      .where("subpath", "=", "")
      .execute();

  return {
    append: (key, entries) => queries.transaction().execute((tx) => appendTranscript(tx, key, entries)),
    async load(key) {
      const entries = await loadTranscript(queries, key);
      return entries.length > 0 ? entries : null;
    },
    listSessions: async (projectKey) =>
      (await listMain(projectKey)).map(({ sessionId, mtime }) => ({ sessionId, mtime })),
    listSessionSummaries: async (projectKey) =>
      (await listMain(projectKey)).map(({ summary, ...session }) => ({ ...session, data: summary ?? {} })),
    async delete(key) {
      const all = queries.deleteFrom("transcripts").where(ofSession(key));
      await (key.subpath ? all.where("subpath", "=", key.subpath) : all).execute();
    },
    async listSubkeys(key) {
      const rows = await queries
        .selectFrom("transcripts")
        .select("subpath")
        .where(ofSession(key))
        .where("subpath", "<>", "")
        .execute();
      return rows.map(({ subpath }) => subpath);
    },
  };
}
