// The files that clients see: their uploads, and what agents leave in their outputs folder.
import { type Selectable, type SelectQueryBuilder, sql } from "kysely";
import { lookup } from "mime-types";
import type { Queries, Tx } from "../db/database.ts";
import { newId } from "../db/ids.ts";
import { Refusal } from "../db/refusal.ts";
import type { Bytes, Entry, FileTables } from "../db/tables/files.ts";
import type { Tables } from "../db/tables/index.ts";
import type { Principal } from "../db/tables/tenants.ts";
import { isAdmin } from "../tenants/roles.ts";
import { withCharset } from "./charset.ts";
import { toText } from "./pinned.ts";
import { deleteTree, openTree, readTree, writeEntries } from "./trees.ts";

export type StoredFile = Selectable<FileTables["files"]>;

const OUTPUTS = "outputs/";
const UNKNOWN_TYPE = "application/octet-stream";
const ROWS_PER_INSERT = 1000;

export function visibleFiles(queries: Queries, viewer: Principal): SelectQueryBuilder<Tables, "files", StoredFile> {
  const files = queries
    .selectFrom("files")
    .selectAll()
    .where("tenant_id", "=", viewer.tenant)
    .where(sql<boolean>`coalesce(expires_at > now(), true)`);
  return isAdmin(viewer) ? files : files.where("user_id", "=", viewer.user);
}

const noSuchFile = (id: string): Refusal =>
  new Refusal("not_found", `There is no file ${JSON.stringify(id)} for this key. Check the id and the key.`);

export function getFile(queries: Queries, viewer: Principal, id: string): Promise<StoredFile> {
  return visibleFiles(queries, viewer)
    .where("id", "=", id)
    .executeTakeFirstOrThrow(() => noSuchFile(id));
}

export async function entryOf(queries: Queries, { id, tenant_id, tree_id, path }: StoredFile): Promise<Entry> {
  const entry = (await readTree(queries, { tenant: tenant_id, id: tree_id }, [path])).get(path);
  if (!entry) throw noSuchFile(id);
  return entry;
}

/** For a transaction that will refer to a file's content: until it ends, the file cannot go and let its blobs be collected. */
export async function keepFile(tx: Tx, viewer: Principal, id: string): Promise<{ file: StoredFile; entry: Entry }> {
  const file = await visibleFiles(tx, viewer)
    .where("id", "=", id)
    .forKeyShare()
    .executeTakeFirstOrThrow(() => noSuchFile(id));
  return { file, entry: await entryOf(tx, file) };
}

/** What a session's copy of a file adds to the tenant's storage. That of an upload adds nothing. */
export const bytesOfCopy = ({ session_id, size }: StoredFile): number => (session_id ? size : 0);

export function fileEntry({ chunks, size }: Pick<Entry, "chunks" | "size">): Entry {
  return { kind: "file", mode: 0o644, size, mtime: Date.now(), chunks, target: null };
}

export interface Upload extends Pick<Entry, "chunks" | "size"> {
  filename: string;
  /** As its sender gave it. */
  mimeType: string;
  charset: string | undefined;
}

export async function createFile(
  tx: Tx,
  { tenant, user }: Principal,
  upload: Upload,
  expires_at: Date | null,
): Promise<StoredFile> {
  const tree = await openTree(tx, { tenant, id: newId("file") });
  await writeEntries(tx, tree, new Map([["file", fileEntry(upload)]]));
  const { filename, size, mimeType, charset } = upload;
  // These two are what a sender gives when it does not know.
  const mediaType = ([UNKNOWN_TYPE, "text/plain"].includes(mimeType) && lookup(filename)) || mimeType;
  return tx
    .insertInto("files")
    .values({
      id: tree.id,
      tenant_id: tenant,
      user_id: user,
      tree_id: tree.id,
      path: "file",
      filename,
      mime_type: withCharset(mediaType, charset),
      size,
      expires_at,
    })
    .returningAll()
    .executeTakeFirstOrThrow();
}

/** An output is only unlisted: it stays in its session's folder. */
export async function deleteFile(tx: Tx, { id, tenant_id }: StoredFile): Promise<void> {
  await tx.deleteFrom("files").where("id", "=", id).execute();
  await deleteTree(tx, { tenant: tenant_id, id });
}

export async function deleteExpiredFiles(queries: Queries): Promise<void> {
  await sql`delete from trees where (tenant_id, id) in (select tenant_id, tree_id from files where expires_at <= now())`.execute(
    queries,
  );
}

/** Lists the ordinary files among these changes to a session's outputs folder. A file that changed gets a new id. */
export async function publishOutputs(
  tx: Tx,
  session: { id: string; tenant_id: string; user_id: string },
  changes: ReadonlyMap<Bytes, Entry | undefined>,
): Promise<void> {
  const outputs = [...changes].filter(([path]) => path.startsWith(OUTPUTS));
  if (outputs.length === 0) return;
  const place = { tenant_id: session.tenant_id, tree_id: session.id };
  await tx
    .deleteFrom("files")
    .where((row) => row.and(place))
    .where(sql<boolean>`path = any(${outputs.map(([path]) => path)}::text[])`)
    .execute();
  const rows = outputs.flatMap(([path, entry]) => {
    const filename = toText(path.slice(OUTPUTS.length));
    const file = { ...place, id: newId("file"), user_id: session.user_id, session_id: session.id, path, filename };
    return entry?.kind === "file" ? [{ ...file, mime_type: lookup(filename) || UNKNOWN_TYPE, size: entry.size }] : [];
  });
  while (rows.length > 0) await tx.insertInto("files").values(rows.splice(0, ROWS_PER_INSERT)).execute();
}
