import { mkdir, readdir, realpath, rm } from "node:fs/promises";
import { join } from "node:path";
import { sql } from "kysely";
import type { Queries } from "../db/database.ts";

const sessionsFolder = (dataFolder: string): string => join(dataFolder, "sessions");

/** A session's folders on this host, by their real paths. */
export interface SessionFolders {
  workspace: string;
  /** Where the CLI saves output that is too long to show. The conversation refers to it, so it outlives the process. */
  results: string;
  /** The CLI's config directory, emptied for each process. */
  config: string;
}

export async function openFolders(dataFolder: string, sessionId: string): Promise<SessionFolders> {
  await mkdir(join(sessionsFolder(dataFolder), sessionId), { recursive: true, mode: 0o700 });
  const root = await realpath(join(sessionsFolder(dataFolder), sessionId));
  const folders = { workspace: join(root, "workspace"), results: join(root, "results"), config: join(root, "config") };
  await Promise.all(Object.values(folders).map((folder) => mkdir(folder, { recursive: true })));
  return folders;
}

/** Removes this host's files of sessions that no longer exist. */
export async function dropDeletedSessions(queries: Queries, dataFolder: string): Promise<void> {
  const local = await readdir(sessionsFolder(dataFolder)).catch(() => []);
  if (local.length === 0) return;
  const { rows } = await sql<{ id: string }>`
    select id from unnest(${local}::text[]) as local (id)
    where not exists (select from sessions where sessions.id = local.id)`.execute(queries);
  for (const { id } of rows)
    await rm(join(sessionsFolder(dataFolder), id), { recursive: true, force: true, maxRetries: 3 });
}
