/** A file that is attached to a session. `path` is under its uploads folder. */
export interface FileResource {
  type?: undefined;
  id: string;
  file_id: string;
  path: string;
  created_at: string;
}

export type MemoryAccess = "read_write" | "read_only";

export interface WantedStore {
  type: "memory_store";
  memory_store_id: string;
  access: MemoryAccess;
  instructions: string | null;
}

/** A memory store, as it was when the session was created. `folder` is its name under /mnt/memory. */
export interface StoreResource extends WantedStore {
  name: string;
  description: string;
  folder: string;
  /** Set if it is the one that the session's agent had under `name` in the config. */
  per?: "user" | "tenant";
}

export type Resource = FileResource | StoreResource;

export type WantedFile = { type?: "file"; file_id: string; mount_path?: string | null | undefined };

/** As a request or a deployment names one. */
export type WantedResource = WantedFile | WantedStore;
