import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { isAdmin } from "../../tenants/roles.ts";
import { type AuditedTx, callEntry } from "../ledger/audited-tx.ts";
import { closeCall } from "../ledger/close-calls.ts";
import { getCall } from "../ledger/ledger.ts";
import { refused } from "../ledger/results.ts";
import { type Approval, isRequester, refuseUnlessPending } from "./approvals.ts";

const WITHDRAWN = { outcome: "cancelled", result: refused("Not run: the request for it was withdrawn.") } as const;

export function refuseUnlessRequester(principal: Principal, approval: Approval): void {
  if (isRequester(principal, approval) || isAdmin(principal)) return;
  throw new Refusal(
    "forbidden",
    "Only whoever asked for this call, or an admin, can withdraw it. An approver can deny it.",
  );
}

/** Ends a call that waits for an approval, which must have been read with its session locked. The caller tells the session. */
export async function withdraw(audited: AuditedTx, by: Principal, approval: Approval): Promise<void> {
  refuseUnlessRequester(by, approval);
  refuseUnlessPending(approval);
  const { tx, audit } = audited;
  const call = await getCall(tx, approval);
  const details = { approval_id: approval.id, user: approval.requested_by, via: by.via };
  await audit(tx, { ...callEntry(call, "approval.withdrawn", details), actor: by.user });
  await closeCall(audited, call, WITHDRAWN);
}
