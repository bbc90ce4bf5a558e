import { isDeepStrictEqual } from "node:util";
import { type ExpressionBuilder, type ExpressionWrapper, type SqlBool, sql } from "kysely";
import type { Queries, Tx } from "../db/database.ts";
import type { Bytes, Entry } from "../db/tables/files.ts";
import type { Tables } from "../db/tables/index.ts";
import { claimStorage, type Quota, quotaOf } from "./quota.ts";
import { totalSize } from "./total-size.ts";

const ROWS_PER_INSERT = 1000;
const FIELDS = ["kind", "mode", "size", "mtime", "chunks", "target"] as const;

/** Names a stored folder. One that belongs to a session is deleted with it. */
export interface TreeKey {
  tenant: string;
  id: string;
  session?: string;
  /** Writing to it claims nothing of the tenant's quota. */
  free?: boolean;
}

export interface OpenTree extends TreeKey, Quota {
  version: number;
}

/** Beside its own files, a session has copies of those that are mounted in it and of those that its messages show. */
export const SESSION_PARTS = ["uploads", "attachments"] as const;

export function sessionTree(
  { id, tenant_id }: { id: string; tenant_id: string },
  part?: (typeof SESSION_PARTS)[number],
): TreeKey {
  return { tenant: tenant_id, id: part ? `${id} ${part}` : id, session: id, free: part !== undefined };
}

/** What an agent with `memory: "user"` remembers of one. */
export const userMemory = (tenant: string, user: string): TreeKey => ({ tenant, id: `memory of ${user}` });

export const memoryTree = (per: "user" | "tenant", tenant: string, user: string): TreeKey =>
  per === "user" ? userMemory(tenant, user) : { tenant, id: "memory" };

export const sameContent = (a: Entry | undefined, b: Entry | undefined): boolean =>
  a?.kind === b?.kind && a?.target === b?.target && isDeepStrictEqual(a?.chunks, b?.chunks);

export const sameEntry = (a: Entry | undefined, b: Entry | undefined): boolean =>
  sameContent(a, b) && a?.mode === b?.mode && a?.mtime === b?.mtime;

export function inTree({
  tenant,
  id,
}: TreeKey): (row: ExpressionBuilder<Tables, "tree_entries">) => ExpressionWrapper<Tables, "tree_entries", SqlBool> {
  return (row) => row.and({ tenant_id: tenant, tree_id: id });
}

/** Grows with each change. 0 for a tree that was never written. */
export async function treeVersion(queries: Queries, { tenant, id }: TreeKey): Promise<number> {
  const tree = await queries
    .selectFrom("trees")
    .select("version")
    .where((row) => row.and({ tenant_id: tenant, id }))
    .executeTakeFirst();
  return tree?.version ?? 0;
}

export async function readTree(queries: Queries, tree: TreeKey, paths?: readonly Bytes[]): Promise<Map<Bytes, Entry>> {
  const all = queries
    .selectFrom("tree_entries")
    .select(["path", ...FIELDS])
    .where(inTree(tree));
  const rows = await (paths ? all.where(sql<boolean>`path = any(${paths}::text[])`) : all).execute();
  return new Map(rows.map(({ path, ...entry }) => [path, entry]));
}

/** Makes or locks a tree for a change, which gives it a new version. */
export async function openTree(tx: Tx, tree: TreeKey): Promise<OpenTree> {
  const { tenant, id, session } = tree;
  const opened = await tx
    .insertInto("trees")
    .values({ tenant_id: tenant, id, session_id: session ?? null, version: 1 })
    .onConflict((conflict) => conflict.columns(["tenant_id", "id"]).doUpdateSet({ version: sql`trees.version + 1` }))
    .returning(["version", quotaOf(tenant).as("quotaMb")])
    .executeTakeFirstOrThrow();
  return { ...tree, ...opened };
}

const isCounted = ({ quotaMb, free }: OpenTree): boolean => quotaMb !== null && !free;

/** A path with no entry is removed. Throws `OverQuota` if the tree would grow by more than its tenant has room for. */
export async function writeEntries(
  tx: Tx,
  tree: OpenTree,
  changes: ReadonlyMap<Bytes, Entry | undefined>,
): Promise<void> {
  if (isCounted(tree)) {
    const replaced = await readTree(tx, tree, [...changes.keys()]);
    await claimStorage(tx, tree, totalSize(changes.values()) - totalSize(replaced.values()));
  }
  const removed = [...changes.keys()].filter((path) => !changes.get(path));
  if (removed.length > 0)
    await tx
      .deleteFrom("tree_entries")
      .where(inTree(tree))
      .where(sql<boolean>`path = any(${removed}::text[])`)
      .execute();
  const rows = [...changes].flatMap(([path, entry]) =>
    entry ? [{ tenant_id: tree.tenant, tree_id: tree.id, path, ...entry }] : [],
  );
  const replace = Object.fromEntries(FIELDS.map((field) => [field, sql.ref(`excluded.${field}`)]));
  while (rows.length > 0) {
    await tx
      .insertInto("tree_entries")
      .values(rows.splice(0, ROWS_PER_INSERT))
      .onConflict((conflict) => conflict.columns(["tenant_id", "tree_id", "path"]).doUpdateSet(replace))
      .execute();
  }
}

/** Copies entries, not content. */
export async function copyTree(tx: Tx, from: TreeKey, to: TreeKey): Promise<void> {
  const copy = await openTree(tx, to);
  if (isCounted(copy)) await claimStorage(tx, copy, totalSize((await readTree(tx, from)).values()));
  await tx
    .insertInto("tree_entries")
    .columns(["tree_id", "tenant_id", "path", ...FIELDS])
    .expression(
      tx
        .selectFrom("tree_entries")
        .select([sql.val(to.id).as("tree_id"), "tenant_id", "path", ...FIELDS])
        .where(inTree(from)),
    )
    .execute();
}

export async function deleteTree(tx: Tx, { tenant, id }: TreeKey): Promise<void> {
  await tx
    .deleteFrom("trees")
    .where((row) => row.and({ tenant_id: tenant, id }))
    .execute();
}
