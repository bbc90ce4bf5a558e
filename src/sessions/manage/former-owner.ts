import type { Tx } from "../../db/database.ts";

export interface FormerOwner {
  /** For an erased user, the id of the erasure. */
  user_id: string;
  erased: boolean;
}

/**
 * Whose a deleted session was, for a worker that still has something to record about it. An erasure waits for the transaction,
 * so it either shows here or sees what is written.
 */
export function formerOwner(tx: Tx, sessionId: string): Promise<FormerOwner | undefined> {
  return tx
    .selectFrom("deleted_sessions")
    .select(["user_id", "erased"])
    .where("id", "=", sessionId)
    .forShare()
    .executeTakeFirst();
}
