import { sql } from "kysely";
import type { Audit } from "../../audit/audit.ts";
import type { Database } from "../../db/database.ts";
import { apply } from "../../sessions/state/apply.ts";
import { closeCall } from "../ledger/close-calls.ts";
import { getCall } from "../ledger/ledger.ts";
import { refused } from "../ledger/results.ts";
import { closeApproval } from "./approvals.ts";
import { escalate } from "./reassign.ts";
import { settlePending } from "./settle.ts";

const EXPIRED = {
  outcome: "denied",
  result: refused("Not run: nobody approved this call before its approval expired."),
} as const;

/** Escalates approvals whose time has come. Denies those whose time is up, and has their turns go on. Safe to run on many workers at once. */
export function settleDueApprovals(db: Database, audit: Audit): Promise<void> {
  const now = new Date();
  return settlePending(db, sql`(expires_at <= ${now} or escalates_at <= ${now})`, async (tx, session, approval) => {
    const isDue = (time: Date | null): boolean => time !== null && time <= now;
    if (isDue(approval.expires_at)) {
      const call = await getCall(tx, approval);
      await apply(tx, db.boss, session, { type: "answer", call: call.tool_use_id });
      await closeApproval({ tx, audit }, call, "expired");
      await closeCall({ tx, audit }, call, EXPIRED);
    } else if (isDue(approval.escalates_at)) await escalate({ tx, audit }, approval);
  });
}
