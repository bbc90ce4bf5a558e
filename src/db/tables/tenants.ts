import type { Generated } from "kysely";
import type { Json, OptionalJson } from "../json.ts";

/** Who is asking, as the gateway established it. Workers see this and never a key or token. */
export interface Principal {
  tenant: string;
  user: string;
  roles: string[];
  /** The admin whose key acts for `user`. */
  via?: string;
  /**
   * With what they, or that admin, signed in. "host": the server that Tenantry is mounted in vouched for them. A deployment
   * outlives its key or token. An earlier release did not store it.
   */
  signedIn?: "key" | "token" | "host" | "deployment" | undefined;
  /** The trace of their request, which the turn that it starts belongs to. */
  traceparent?: string | undefined;
}

export interface TenantLimits {
  usd_per_month?: number | undefined;
  concurrent_turns?: number | undefined;
  requests_per_minute?: number | undefined;
  /** Unlike the others, it has a default. */
  memory_mb?: number | undefined;
  storage_mb?: number | undefined;
}

/** A provider that a tenant has to itself. */
export interface OwnProvider {
  /** Its settings that are no secret. */
  shown: { type: string };
  /** All of its settings, as encrypted JSON. */
  sealed: string;
}

/** The name of one of the config's providers, or one of its own. Null is the server's default. */
export type TenantProvider = string | OwnProvider | null;

export interface TenantTables {
  tenants: {
    id: string;
    position: Generated<number>;
    name: Json<string>;
    vars: Json<Record<string, string>>;
    limits: Json<TenantLimits>;
    /** Encrypted. */
    model_key: string | null;
    provider: OptionalJson<string | OwnProvider>;
    /** Goes up with each change of its settings. */
    version: Generated<number>;
    created_at: Generated<Date>;
  };
  /** `month` is like "2026-01", in UTC. */
  monthly_spend: { tenant_id: string; month: string; cost_nanos: number };
  rate_windows: { tenant_id: string; started_at: Date; requests: number };
  /** For a tenant with a quota. It stores no more than `at_most` bytes, unless that is null or its `version` has moved on. */
  storage_counts: { tenant_id: string; version: number; at_most: number | null };
  api_keys: {
    id: string;
    position: Generated<number>;
    tenant_id: string;
    hash: string;
    user_id: string;
    roles: Json<string[]>;
    label: string | null;
    /** The last characters of the key. Null for one that an earlier release minted. */
    ending: string | null;
    last_used_at: Date | null;
    created_at: Generated<Date>;
  };
  idempotency_keys: {
    /** Empty, like `user_id`, for the operator. */
    tenant_id: string;
    user_id: string;
    key: string;
    fingerprint: string;
    /** The id of what the response is about. Deleting that erases the response. */
    subject: string | null;
    /** The user that the response names, for an erasure to find. */
    about_user: string | null;
    response: OptionalJson<unknown>;
    created_at: Generated<Date>;
  };
}
