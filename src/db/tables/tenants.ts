import type { Generated } from "kysely";
import type { Json, OptionalJson } from "../json.ts";

/** Who is asking, as the gateway established it. Workers see this and never a key or token. */
export interface Principal {
  tenant: string;
  user: string;
  roles: string[];
}

export interface TenantTables {
  tenants: {
    id: string;
    position: Generated<number>;
    name: Json<string>;
    vars: Json<Record<string, string>>;
    created_at: Generated<Date>;
  };
  api_keys: {
    id: string;
    position: Generated<number>;
    tenant_id: string;
    hash: string;
    user_id: string;
    roles: Json<string[]>;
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
    response: OptionalJson<unknown>;
    created_at: Generated<Date>;
  };
}
