// What a notice says is read when it is delivered, so nothing that was deleted or erased meanwhile goes out.
import { sql } from "kysely";
import type { NoticeApproval, NoticeTenant } from "../config/notify-types.ts";
import type { Queries } from "../db/database.ts";
import type { Approval } from "../gate/approvals/approvals.ts";
import { LATER_MESSAGES } from "../gate/approvals/later-messages.ts";
import { wireApproval } from "../gate/approvals/view.ts";
import type { Message } from "../sessions/log/events.ts";
import { type Background, MAX_LATER } from "./wording.ts";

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

export async function readBackground(queries: Queries, approval: Approval): Promise<Background> {
  const { id, session_id, request } = approval;
  // One statement, so that the count and the texts agree. Once the approval is closed, the rest is no longer its approvers' to read.
  const { rows } = await sql<{ body: Message; later: number }>`
    (select body, 0 as later from events where session_id = ${session_id} and type = 'user.message'
      and processed_at <= ${approval.created_at} order by seq desc limit 1)
    union all select body, later from approvals,
      lateral (select body, count(*) over ()::int as later ${LATER_MESSAGES} order by seq limit ${MAX_LATER}) first
    where approvals.id = ${id} and status = 'pending'`.execute(queries);
  const textOf = ({ body }: { body: Message }): string =>
    body.content.map((block) => (block.type === "text" ? block.text : "(an attachment)")).join("\n");
  const [said, later] = [rows.find((row) => row.later === 0), rows.filter((row) => row.later > 0)];
  return {
    said: said ? textOf(said) : "",
    later: { count: later[0]?.later ?? 0, first: later.map(textOf) },
    overwrites: request.replaces !== undefined && request.replaces.found !== "nothing",
  };
}

/** Without an id, of the inbox. The tenant chooses how the console signs in. */
export const consoleLink = (publicUrl: string, tenant: string, approvalId?: string): string =>
  `${publicUrl}?tenant=${tenant}#/approvals${approvalId ? `/${approvalId}` : ""}`;
