// Who may decide an approval can change while it waits. The signatures that it has stay.
import { sql } from "kysely";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { lockSession } from "../../sessions/session.ts";
import { type AuditedTx, callEntry } from "../ledger/audited-tx.ts";
import { getCall } from "../ledger/ledger.ts";
import { type Approval, getApproval, refuseUnlessPending, rolesOf } from "./approvals.ts";

/** Lets more roles decide. The session must be locked. */
export async function escalate({ tx, audit }: AuditedTx, approval: Approval): Promise<void> {
  const roles = [...new Set([...rolesOf(approval), ...(approval.request.escalateTo ?? [])])];
  await tx
    .updateTable("approvals")
    .set({ roles, escalates_at: null, escalated_at: sql`clock_timestamp()` })
    .where("id", "=", approval.id)
    .execute();
  await audit(tx, callEntry(await getCall(tx, approval), "approval.escalated", { approval_id: approval.id, roles }));
}

/** Gives it to these roles in place of whoever had it. */
export async function reassign(
  { tx, audit }: AuditedTx,
  admin: Principal,
  { id, session_id }: Approval,
  roles: string[],
): Promise<Approval> {
  await lockSession(tx, admin.tenant, session_id);
  const approval = await getApproval(tx, admin.tenant, id);
  refuseUnlessPending(approval);
  if (approval.request.connect)
    throw new Refusal(
      "invalid",
      "This call waits for its user's own credential, which nobody else can give. Deny it instead.",
    );
  const details = { approval_id: id, roles, user: approval.requested_by };
  await audit(tx, { ...callEntry(await getCall(tx, approval), "approval.reassigned", details), actor: admin.user });
  return tx
    .updateTable("approvals")
    .set({ role: roles[0], roles })
    .where("id", "=", id)
    .returningAll()
    .executeTakeFirstOrThrow();
}
