import type { Generated } from "kysely";
import type { ServerToolUse, Tokens } from "./sessions.ts";

export interface UsageTables {
  model_requests: Tokens &
    ServerToolUse & {
      id: string;
      /** Null once the tenant is deleted, so that a new one with its id sees nothing of this. */
      tenant_id: string | null;
      /** The id that it had. */
      deleted_tenant: string | null;
      session_id: string;
      user_id: string;
      agent_id: string;
      model: string;
      /** Null on a request from before these were kept. */
      revision: string | null;
      /** Null for a model with no known price. */
      cost_nanos: number | null;
      /** Whether its output was counted from its length. */
      estimated: boolean;
      at: Generated<Date>;
    };
}
