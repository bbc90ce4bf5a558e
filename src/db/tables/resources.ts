/** A file that is attached to a session. `path` is under its uploads folder. */
export interface Resource {
  id: string;
  file_id: string;
  path: string;
  created_at: string;
}

/** As a request or a deployment names one. */
export type WantedResource = { file_id: string; mount_path?: string | null | undefined };
