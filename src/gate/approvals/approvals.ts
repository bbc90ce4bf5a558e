import { type ExpressionBuilder, type ExpressionWrapper, type Selectable, type SqlBool, sql } from "kysely";
import type { AuditEntry } from "../../audit/audit.ts";
import type { Queries } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import { type Page, type PageRequest, readPage } from "../../db/page.ts";
import { Refusal } from "../../db/refusal.ts";
import type { ApprovalStatus, ApprovalTables, Decision } from "../../db/tables/approvals.ts";
import type { Tables } from "../../db/tables/index.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { Session } from "../../sessions/session.ts";
import { identitiesOf, isAdmin } from "../../tenants/roles.ts";
import { type AuditedTx, callEntry } from "../ledger/audited-tx.ts";
import type { Call, CallKey } from "../ledger/ledger.ts";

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

export function refuseUnlessPending({ status, expires_at }: Approval): void {
  const overdue = status === "pending" && expires_at !== null && expires_at <= new Date();
  if (overdue || status !== "pending")
    throw new Refusal("conflict", `This approval was already ${overdue ? "expired" : status}. Nothing was changed.`);
}

/** `mayDecide` in SQL, less the admin's right. */
function theirsToDecide(
  principal: Principal,
): (where: ExpressionBuilder<Tables, "approvals">) => ExpressionWrapper<Tables, "approvals", SqlBool> {
  return (where) =>
    where.or([
      where("role", "is", null).and("owner", "=", principal.user),
      sql<boolean>`coalesce(roles, array[role]) && ${principal.roles}::text[]
        and not requesters && ${identitiesOf(principal)}::text[]`,
    ]);
}

export function getApproval(queries: Queries, tenantId: string, id: string): Promise<Approval> {
  return queries
    .selectFrom("approvals")
    .selectAll()
    .where("tenant_id", "=", tenantId)
    .where("id", "=", id)
    .executeTakeFirstOrThrow(
      () =>
        new Refusal(
          "not_found",
          `There is no approval ${JSON.stringify(id)}. Give the id of a tool-use event that asked for one.`,
        ),
    );
}

export interface ApprovalFilter {
  status?: ApprovalStatus | undefined;
  session_id?: string | undefined;
}

/** An admin sees all of the tenant's; anyone else those that are theirs to decide. */
export function listApprovals(
  queries: Queries,
  viewer: Principal,
  filter: ApprovalFilter,
  page: PageRequest,
): Promise<Page<Approval>> {
  let query = queries.selectFrom("approvals").selectAll().where("tenant_id", "=", viewer.tenant);
  if (!isAdmin(viewer)) query = query.where(theirsToDecide(viewer));
  if (filter.status) query = query.where("status", "=", filter.status);
  if (filter.session_id !== undefined) query = query.where("session_id", "=", filter.session_id);
  return readPage(queries, query, page);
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
