import { mkdir, readdir, realpath, rm } from "node:fs/promises";
import { join } from "node:path";
import { sql } from "kysely";
import type { Queries } from "../db/database.ts";

const sessionsFolder = (dataFolder: string): string => join(dataFolder, "sessions");

/** The session's own working folder on this host, by its real path. */
export async function openWorkspace(dataFolder: string, sessionId: string): Promise<string> {
  const workspace = join(sessionsFolder(dataFolder), sessionId, "workspace");
  await mkdir(workspace, { recursive: true, mode: 0o700 });
  return realpath(workspace);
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
