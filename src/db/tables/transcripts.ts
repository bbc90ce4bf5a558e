import type { Generated } from "kysely";
import type { Json, OptionalJson } from "../json.ts";

export interface TranscriptEntry {
  type: string;
  uuid?: string;
  [key: string]: unknown;
}

export interface TranscriptTables {
  transcripts: {
    id: Generated<number>;
    project_key: string;
    session_id: string;
    /** Empty for the main transcript. */
    subpath: string;
    mtime: number;
    summary: OptionalJson<Record<string, unknown>>;
  };
  transcript_entries: {
    transcript_id: number;
    position: Generated<number>;
    uuid: string | null;
    entry: Json<TranscriptEntry>;
  };
}
