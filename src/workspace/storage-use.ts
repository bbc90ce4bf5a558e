// What a tenant stores, as its quota counts it.
import { type RawBuilder, sql } from "kysely";
import type { Queries } from "../db/database.ts";

export const STORAGE_KINDS = ["uploads", "skills", "workspaces", "teams", "memory", "packages"] as const;

/** In bytes. */
export type StorageUse = Record<(typeof STORAGE_KINDS)[number], number>;

export const totalOf = (use: StorageUse): number => STORAGE_KINDS.reduce((sum, kind) => sum + use[kind], 0);

/** For a row of `deleted_skill_versions`. */
export const UNPINNED: RawBuilder<boolean> = sql`not exists (
  select from sessions where skill_versions @> array[deleted_skill_versions.id])`;

/** A session's copy of an upload is "copies": it counts only once the upload has gone, and then once for all sessions. */
const KIND_OF_TREE = sql`case
  when session_id is not null then case when id = session_id then 'workspaces' else 'copies' end
  when id ^@ 'file_' then 'uploads'
  when id ^@ 'skver_' then 'skills'
  when id ^@ 'team_' then 'teams'
  when id ^@ 'packages ' then 'packages'
  else 'memory' end`;

/** Leaves out what only waits for a worker to remove it, and the packages that the operator installs for all tenants. */
export async function storageUse(queries: Queries, tenant: string): Promise<StorageUse> {
  const { rows } = await sql<{ kind: string; bytes: number }>`
    with uncounted as (
      select tree_id as id from files where tenant_id = ${tenant} and expires_at <= now()
      union all select id from deleted_skill_versions where tenant_id = ${tenant} and ${UNPINNED}
      union all select 'packages ' || attempt from package_installs where tenant_id = ${tenant} and shared
    ), counted as (
      select id, ${KIND_OF_TREE} as kind from trees
      where tenant_id = ${tenant} and not exists (select from uncounted where uncounted.id = trees.id)
    ), entries as not materialized (
      select counted.kind, size, chunks from tree_entries join counted on counted.id = tree_id where tenant_id = ${tenant}
    ), sizes as (
      select kind, size from entries where kind <> 'copies'
      union all select 'uploads', size from (
        select size, chunks from entries where kind = 'copies' except select size, chunks from entries where kind = 'uploads'
      ) alone
      union all select 'memory', size from memory_versions
        where tenant_id = ${tenant} and size is not null and replaced_at is null
    )
    select kind, sum(size)::bigint as bytes from sizes group by kind`.execute(queries);
  const bytesOf = (kind: string): number => rows.find((row) => row.kind === kind)?.bytes ?? 0;
  return Object.fromEntries(STORAGE_KINDS.map((kind) => [kind, bytesOf(kind)])) as StorageUse;
}
