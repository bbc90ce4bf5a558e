// Reading a store.
import { type Selectable, type SelectQueryBuilder, sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Tables } from "../../db/tables/index.ts";
import type { MemoryTables } from "../../db/tables/memory.ts";

export type Version = Selectable<MemoryTables["memory_versions"]>;

export type Author = Pick<Version, "user_id" | "session_id" | "api_key_id" | "personal">;

/** A memory's current version. `content` is null unless it was asked for. */
export interface Memory extends Omit<Version, "position" | `redacted_${string}`> {
  path: string;
  sha256: string;
  size: number;
}

const BESIDE_CONTENT = [
  ...["id", "position", "tenant_id", "store_id", "memory_id", "memory_created_at", "operation", "path", "sha256"],
  ...["size", "user_id", "session_id", "api_key_id", "personal", "created_at", "replaced_at", "redacted_at"],
  ...["redacted_user_id", "redacted_key_id"],
] as const;

export function selectVersions(
  queries: Queries,
  store: string,
  withContent: boolean,
): SelectQueryBuilder<Tables, "memory_versions", Version> {
  return queries
    .selectFrom("memory_versions")
    .select(BESIDE_CONTENT)
    .select(sql<string | null>`${withContent ? sql.ref("content") : sql`null`}`.as("content"))
    .where("store_id", "=", store);
}

export function selectMemories(
  queries: Queries,
  store: string,
  withContent: boolean,
): SelectQueryBuilder<Tables, "memory_versions", Memory> {
  return selectVersions(queries, store, withContent).where("replaced_at", "is", null).$castTo<Memory>();
}

const missing = (noun: string, id: string) => (): Refusal =>
  new Refusal("not_found", `This store has no ${noun} ${JSON.stringify(id)}. List them to see their ids.`);

export function getMemory(queries: Queries, store: string, id: string): Promise<Memory> {
  return selectMemories(queries, store, true)
    .where("memory_id", "=", id)
    .executeTakeFirstOrThrow(missing("memory", id));
}

export function getVersion(queries: Queries, store: string, id: string): Promise<Version> {
  return selectVersions(queries, store, true).where("id", "=", id).executeTakeFirstOrThrow(missing("version", id));
}

/** Differs after any change to the store's memories. */
export async function storeRevision(queries: Queries, store: string): Promise<number> {
  const { latest } = await queries
    .selectFrom("memory_versions")
    .select(sql<number | null>`max(position)`.as("latest"))
    .where("store_id", "=", store)
    .executeTakeFirstOrThrow();
  return latest ?? 0;
}

export interface Listing {
  /** Ends in "/". */
  prefix: string;
  /** Whether a folder stands for all that is in it. */
  shallow: boolean;
  /** The path of the last item so far. */
  after: string | undefined;
  limit: number;
  withContent: boolean;
}

/** In the order of their paths' bytes. A folder is given as its path. */
export async function listMemories(
  queries: Queries,
  store: string,
  { prefix, shallow, after, limit, withContent }: Listing,
): Promise<{ items: (Memory | string)[]; more: boolean }> {
  // The path up to the first slash after the prefix, if there is one.
  const rest = sql`substr(path, length(${prefix}::text) + 1)`;
  const item = shallow
    ? sql<string>`(${prefix}::text || substring(${rest} from '^[^/]*/?')) collate "C"`
    : sql<string>`path`;
  const under = selectMemories(queries, store, withContent)
    .select(item.as("item"))
    .where(sql<boolean>`starts_with(path, ${prefix})`);
  const { rows } = await sql<Memory & { item: string }>`
    select distinct on (item) * from ${under} under where item > ${after ?? ""}
    order by item limit ${limit + 1}`.execute(queries);
  return {
    items: rows.slice(0, limit).map((row) => (row.item === row.path ? row : row.item)),
    more: rows.length > limit,
  };
}
