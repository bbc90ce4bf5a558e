export interface AuditTables {
  /** One row. */
  installation: { secret_check: string };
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
    /** Set once an erasure has changed `actor` and `body`. It vouches for them, as `hash` no longer does. */
    seal: string | null;
  };
}
