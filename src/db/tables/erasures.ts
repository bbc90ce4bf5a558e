import type { Generated } from "kysely";

export interface ErasureTables {
  /** Whose each deleted session was. Its audit records and usage outlive it, and an erasure must find them. */
  deleted_sessions: {
    id: string;
    tenant_id: string;
    /** Once `erased`, the erasure's id. */
    user_id: string;
    erased: Generated<boolean>;
  };
  /** One erasure of one user, under way or done. */
  erasures: {
    /** Takes the place of the user's id in whatever stays. */
    id: string;
    position: Generated<number>;
    tenant_id: string;
    /** A keyed digest of the tenant and the user. */
    subject: string;
    /** The user's id, encrypted, for as long as a step needs it. */
    sealed_user: string | null;
    /** The name of the step to take next. Null when none is left. */
    step: string | null;
    step_at: Generated<Date>;
    /** The position that the step has got to. */
    reached: Generated<number>;
    /** The workers that have removed their local copies. */
    tidied_by: Generated<string[]>;
    created_at: Generated<Date>;
    finished_at: Date | null;
  };
}
