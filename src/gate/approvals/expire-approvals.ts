import type { Audit } from "../../audit/audit.ts";
import type { Database } from "../../db/database.ts";
import { lockSession } from "../../sessions/session.ts";
import { apply } from "../../sessions/state/apply.ts";
import { closeCall } from "../ledger/close-calls.ts";
import { getCall } from "../ledger/ledger.ts";
import { refused } from "../ledger/results.ts";
import { closeApproval, getApproval } from "./approvals.ts";

const BATCH = 200;
const EXPIRED = {
  outcome: "denied",
  result: refused("Not run: nobody approved this call before its approval expired."),
} as const;

/** Denies approvals whose time is up, and has their turns go on. Safe to run on many workers at once. */
export async function expireApprovals(db: Database, audit: Audit): Promise<void> {
  const overdue = await db.queries
    .selectFrom("approvals")
    .select(["id", "tenant_id", "session_id"])
    .where("status", "=", "pending")
    .where("expires_at", "<=", new Date())
    .limit(BATCH)
    .execute();
  for (const { id, tenant_id, session_id } of overdue) {
    await db.transaction(async (tx) => {
      const session = await lockSession(tx, tenant_id, session_id);
      const approval = session && (await getApproval(tx, tenant_id, id));
      if (!session || approval?.status !== "pending") return;
      const call = await getCall(tx, approval);
      await apply(tx, db.boss, session, { type: "answer" });
      await closeApproval({ tx, audit }, call, "expired");
      await closeCall({ tx, audit }, call, EXPIRED);
    });
  }
}
