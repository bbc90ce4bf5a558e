import type { Generated } from "kysely";

/** A file name is bytes, not always text. In such a string each character is one byte. */
export type Bytes = string;

export interface Entry {
  kind: "file" | "folder" | "link";
  mode: number;
  size: number;
  /** Of a file, in epoch milliseconds. */
  mtime: number;
  /** The hashes of a file's blobs, in order. */
  chunks: string[];
  target: Bytes | null;
}

export type BlobPlace = "folder" | "database" | "s3";

export interface FileTables {
  /** One piece of content. Its key is never used again, so a late removal cannot hit a new upload of the same bytes. */
  blobs: {
    key: string;
    tenant_id: string;
    hash: string;
    place: BlobPlace;
    state: "uploading" | "ready" | "doomed";
    /** How many writers are about to refer to it. */
    pins: Generated<number>;
    pinned_at: Generated<Date>;
  };
  blob_data: { key: string; data: Uint8Array };
  /** A stored folder. Everything that refers to a blob is an entry of one. */
  trees: { tenant_id: string; id: string; session_id: string | null; version: Generated<number> };
  /** An upload, or an output of the session named. Its content is the entry that it points to. */
  files: {
    id: string;
    position: Generated<number>;
    tenant_id: string;
    user_id: string;
    session_id: string | null;
    tree_id: string;
    path: Bytes;
    filename: string;
    mime_type: string;
    size: number;
    created_at: Generated<Date>;
    expires_at: Date | null;
  };
  tree_entries: Entry & { tenant_id: string; tree_id: string; path: Bytes };
}
