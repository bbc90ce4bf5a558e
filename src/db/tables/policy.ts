import type { Generated } from "kysely";
import type { OptionalJson } from "../json.ts";

/** Exact, as text. */
type Decimal = string;

export interface PolicyTables {
  /** What each started call took from an allowance. A call that is known to have failed has no row. */
  allowance_uses: { call_id: string; name: string; key: string; tenant_id: string; amount: Decimal; at: Date };
  /** The sum of a key's uses, kept for each window that has been asked about. */
  allowance_totals: {
    tenant_id: string;
    name: string;
    /** A keyed digest, since a key may be someone's name. */
    key: string;
    /** 0 is for ever. */
    within_ms: number;
    position: Generated<number>;
    /** The sum of the uses after `since`. */
    used: Decimal;
    since: Date;
    per: string;
    /** As of the last use. Null is no limit. */
    max: Decimal | null;
    /** The key as `used_by` last gave it. An erasure of that user clears both. */
    label: OptionalJson<string>;
    used_by: string | null;
    used_at: Date;
  };
  suspensions: { tenant_id: string; user_id: string; position: Generated<number>; created_at: Generated<Date> };
  disabled_tools: {
    id: string;
    position: Generated<number>;
    /** Null is every tenant. */
    tenant_id: string | null;
    server: string;
    tool: string;
    created_at: Generated<Date>;
  };
  /** The calls that may have had their effect. They outlive their session, as their amounts do. */
  unknown_calls: {
    /** The call's. */
    id: string;
    position: Generated<number>;
    tenant_id: string;
    session_id: string;
    user_id: string;
    server: string;
    tool: string;
    /** Null once its user is erased. */
    input: OptionalJson<Record<string, unknown>>;
    started_at: Date;
    /** What an admin found to have happened. */
    outcome: "succeeded" | "failed" | null;
    note: OptionalJson<string>;
    resolved_by: string | null;
    resolved_at: Date | null;
  };
}
