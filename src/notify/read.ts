// What a notice says is read when it is delivered, so nothing that was deleted or erased meanwhile goes out.
import type { NoticeApproval, NoticeTenant } from "../config/notify-types.ts";
import type { Queries } from "../db/database.ts";
import type { Approval } from "../gate/approvals/approvals.ts";
import { wireApproval } from "../gate/approvals/view.ts";

export const shownApproval = (approval: Approval): NoticeApproval =>
  wireApproval(approval, { tenant: approval.tenant_id, user: "", roles: [] });

export function findTenant(queries: Queries, id: string): Promise<NoticeTenant | undefined> {
  return queries.selectFrom("tenants").select(["id", "name", "vars"]).where("id", "=", id).executeTakeFirst();
}

export function findApproval(queries: Queries, tenant: string, id: string): Promise<Approval | undefined> {
  return queries
    .selectFrom("approvals")
    .selectAll()
    .where((row) => row.and({ tenant_id: tenant, id }))
    .executeTakeFirst();
}

/** The text of the last message that the agent had been given when it asked. */
export async function lastMessage(queries: Queries, { session_id, created_at }: Approval): Promise<string> {
  const event = await queries
    .selectFrom("events")
    .select("body")
    .where((row) => row.and({ session_id, type: "user.message" }))
    .where("processed_at", "<=", created_at)
    .orderBy("seq", "desc")
    .limit(1)
    .executeTakeFirst();
  const content = (event?.body as { content: { text?: string }[] } | undefined)?.content ?? [];
  return content.flatMap(({ text }) => text ?? []).join("\n");
}

/** Without an id, of the inbox. The tenant chooses how the console signs in. */
export const consoleLink = (publicUrl: string, tenant: string, approvalId?: string): string =>
  `${publicUrl}?tenant=${tenant}#/approvals${approvalId ? `/${approvalId}` : ""}`;
