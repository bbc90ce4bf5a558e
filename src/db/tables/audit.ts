import type { Generated } from "kysely";

export interface AuditTables {
  /** One row. */
  installation: {
    /** Of the secret that processes write with. */
    secret_check: string;
    /** The checks of those that were rotated away. */
    retired: Generated<string[]>;
    /** Whatever is signed or encrypted is stored only with one of these. */
    marks: Generated<string[]>;
    /** The keys that outlast a rotation, as encrypted JSON. */
    kept_keys: string | null;
    /** Encrypted, and set only while a rotation is unfinished. */
    previous_secret: string | null;
  };
  /** The end of each chain. Locking its row is what orders a tenant's records. */
  audit_heads: { chain: number; seq: number; hash: string };
  audit_records: {
    /** The tenant's `position`, which unlike its id is never used again. */
    chain: number;
    /** Counts from 1 in each chain. */
    position: number;
    tenant_id: string;
    at: Date;
    action: string;
    actor: string;
    session_id: string | null;
    tool: string | null;
    /** The other fields, as the very JSON text that was hashed. */
    body: string;
    hash: string;
    /** Vouches for the record once `hash` cannot: an erasure has changed `actor` and `body`, or the secret was rotated. */
    seal: string | null;
    /** Of the secret that vouches for it. Null for the first. */
    mark: string | null;
  };
}
