import type { Generated } from "kysely";
import type { OptionalJson } from "../json.ts";

export interface MemoryBodies {
  /** One that the config names is tagged with that name. One user's has their `user_id`. */
  memory_store: { name: string; description: string; metadata: Record<string, string> };
}

export interface MemoryTables {
  /** Every change to a memory. A memory is its one version that has not been replaced. */
  memory_versions: {
    id: string;
    /** Within a store, in the order of the commits. */
    position: Generated<number>;
    tenant_id: string;
    store_id: string;
    memory_id: string;
    memory_created_at: Date;
    operation: "created" | "modified" | "deleted";
    /** Null once it is redacted, like the next three, which a deletion lacks too. */
    path: string | null;
    content: OptionalJson<string>;
    sha256: string | null;
    size: number | null;
    /** Who wrote it, or whose session did. */
    user_id: string;
    session_id: string | null;
    api_key_id: string | null;
    /** Whether the memory has only ever been written for that user: by their sessions, or by a back end in their name. */
    personal: boolean;
    created_at: Date;
    /** A deletion counts as replaced from the start. */
    replaced_at: Date | null;
    redacted_at: Date | null;
    redacted_user_id: string | null;
    redacted_key_id: string | null;
  };
}
