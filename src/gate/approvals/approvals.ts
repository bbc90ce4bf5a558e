import { type Selectable, sql } from "kysely";
import type { AuditEntry } from "../../audit/audit.ts";
import type { Queries } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import { Refusal } from "../../db/refusal.ts";
import type { ApprovalStatus, ApprovalTables, Decision } from "../../db/tables/approvals.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { Session } from "../../sessions/session.ts";
import { identitiesOf, isAdmin } from "../../tenants/roles.ts";
import { theirsToDecide } from "../inbox/scope.ts";
import { type AuditedTx, callEntry } from "../ledger/audited-tx.ts";
import type { Call, CallKey } from "../ledger/ledger.ts";
import { signaturesOf, signersOf } from "../policy/requirements.ts";

export type Approval = Selectable<ApprovalTables["approvals"]>;

export function isRequester(principal: Principal, { requesters }: Approval): boolean {
  return identitiesOf(principal).some((user) => requesters.includes(user));
}

export const rolesOf = ({ roles, role }: Approval): string[] => roles ?? (role === null ? [] : [role]);

export const revisionOf = ({ request }: Approval): number => request.revision ?? 1;

/** Whether they have one of its roles, and did not ask for it. */
export function holdsRole(principal: Principal, approval: Approval): boolean {
  return rolesOf(approval).some((role) => principal.roles.includes(role)) && !isRequester(principal, approval);
}

/** Who may decide: a holder of its role or, where it was not given to a role, the owner or an admin. */
export function mayDecide(principal: Principal, approval: Approval): boolean {
  if (holdsRole(principal, approval)) return true;
  return approval.role === null && (isAdmin(principal) || principal.user === approval.owner);
}

export function refuseUnlessTheirs(decider: Principal, approval: Approval): void {
  if (mayDecide(decider, approval)) return;
  const who = approval.role
    ? `someone with the role ${rolesOf(approval).join(" or ")} who did not ask for it`
    : "the session's user or an admin";
  throw new Refusal("forbidden", `This approval is not yours to decide. It needs ${who}.`);
}

export function refuseUnlessPending(approval: Approval): void {
  const { status, expires_at, decision } = approval;
  const overdue = status === "pending" && expires_at !== null && expires_at <= new Date();
  if (status === "pending" && !overdue) return;
  const deciders = status === "allowed" ? signersOf(signaturesOf(approval)).join(" and ") : decision?.by;
  const how = overdue ? "expired" : `${status}${deciders ? ` by ${deciders}` : ""}`;
  throw new Refusal("conflict", `This approval was already ${how}. Nothing was changed.`);
}

export const noSuchApproval = (id: string): Refusal =>
  new Refusal(
    "not_found",
    `There is no approval ${JSON.stringify(id)}. Give the id of a tool-use event that asked for one.`,
  );

export function getApproval(queries: Queries, tenantId: string, id: string): Promise<Approval> {
  return queries
    .selectFrom("approvals")
    .selectAll()
    .where("tenant_id", "=", tenantId)
    .where("id", "=", id)
    .executeTakeFirstOrThrow(() => noSuchApproval(id));
}

/** Oldest first. */
export function approvalsOf(queries: Queries, { session_id, tool_use_id }: CallKey): Promise<Approval[]> {
  return queries
    .selectFrom("approvals")
    .selectAll()
    .where("session_id", "=", session_id)
    .where("tool_use_id", "=", tool_use_id)
    .orderBy("position")
    .execute();
}

export function pendingApprovals(
  queries: Queries,
  sessionId: string,
): Promise<Pick<Approval, "id" | "session_id" | "tool_use_id">[]> {
  return queries
    .selectFrom("approvals")
    .select(["id", "session_id", "tool_use_id"])
    .where("session_id", "=", sessionId)
    .where("status", "=", "pending")
    .orderBy("position")
    .execute();
}

/** Closes the call's pending approval, if it has one, and records why. */
export async function closeApproval(
  { tx, audit }: AuditedTx,
  call: Call,
  status: Exclude<ApprovalStatus, "pending">,
  decision?: Decision,
): Promise<void> {
  const closed = await tx
    .updateTable("approvals")
    .set({ status, decision: decision && json(decision), closed_at: sql`clock_timestamp()` })
    .where("session_id", "=", call.session_id)
    .where("tool_use_id", "=", call.tool_use_id)
    .where("status", "=", "pending")
    .returning("id")
    .executeTakeFirst();
  if (!closed) return;
  const entry = decision
    ? decisionEntry(call, closed.id, status === "allowed" ? "allow" : "deny", decision)
    : callEntry(call, `approval.${status}`, { approval_id: closed.id });
  await audit(tx, entry);
}

/** The audit entry of one person's decision, whether or not it closes the approval. */
export function decisionEntry(
  call: Call,
  approval_id: string,
  result: "allow" | "deny",
  { by, via, message, answers }: Decision,
  more: object = {},
): AuditEntry {
  return { ...callEntry(call, "approval.decided", { approval_id, result, via, message, answers, ...more }), actor: by };
}

/** The session, if it has an approval that is the principal's to decide: now, or at any time. */
export function findSessionToApprove(
  queries: Queries,
  principal: Principal,
  sessionId: string,
  when: "now" | "ever",
): Promise<Session | undefined> {
  const approvals = queries
    .selectFrom("approvals")
    .select("id")
    .where("session_id", "=", sessionId)
    .where(theirsToDecide(principal));
  return queries
    .selectFrom("sessions")
    .selectAll()
    .where("tenant_id", "=", principal.tenant)
    .where("id", "=", sessionId)
    .where(({ exists }) => exists(when === "now" ? approvals.where("status", "=", "pending") : approvals))
    .executeTakeFirst();
}
