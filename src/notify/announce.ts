import type { PgBoss } from "pg-boss";
import type { Audit, AuditEntry } from "../audit/audit.ts";
import type { CheckedChannel } from "../config/notify.ts";
import type { Notice } from "../config/notify-types.ts";
import type { Tx } from "../db/database.ts";
import { createDeliveryQueue, queueDelivery } from "../db/delivery-queue.ts";
import { newId } from "../db/ids.ts";
import type { ApprovalStatus } from "../db/tables/approvals.ts";
import { type Approval, getApproval, rolesOf } from "../gate/approvals/approvals.ts";
import { emitWebhook } from "../tenants/webhooks.ts";
import { shownApproval } from "./read.ts";

/** "approval.updated": it still waits, but one of several people has allowed it, or Slack's message is out of date. */
type ApprovalEvent = Notice["type"] | "approval.updated";

/** It holds nothing personal, so an erasure need not look for it. */
export interface NoticeJob {
  id: string;
  type: ApprovalEvent;
  tenant: string;
  approval_id: string;
  /** The approval without its content, for when its session is deleted first. As text, since a job cannot hold a NUL. */
  outline: string;
}

/** The event that an audit entry stands for, and the approval's status after it. */
function eventOf({ action, details }: AuditEntry): [ApprovalEvent, ApprovalStatus] | undefined {
  switch (action) {
    case "approval.requested":
      return [action, "pending"];
    case "approval.escalated":
    case "approval.reassigned":
      return ["approval.escalated", "pending"];
    case "approval.decided":
      if (details?.still_needed) return ["approval.updated", "pending"];
      return [action, details?.result === "allow" ? "allowed" : "denied"];
    case "approval.expired":
      return [action, "expired"];
    case "approval.cancelled":
      return [action, "cancelled"];
    default:
      return undefined;
  }
}

const OF_HANDOFFS = ["handoff.requested", "handoff.cancelled", "handoff.taken", "handoff.returned"] as const;

export const queueOf = ({ name }: { name: string }): `deliver-${string}` => `deliver-${name}`;

/**
 * The same audit log, but an entry about an approval or a handoff also queues its webhooks and notices. Every such change is
 * recorded in the transaction that makes it, so none goes untold and none is told that was rolled back.
 */
export async function announcing(audit: Audit, boss: PgBoss, channels: readonly CheckedChannel[]): Promise<Audit> {
  for (const channel of channels) await createDeliveryQueue(boss, queueOf(channel));

  const announce = async (
    tx: Tx,
    entry: AuditEntry,
    [type, status]: [ApprovalEvent, ApprovalStatus],
  ): Promise<void> => {
    const [{ tenant, session_id }, id] = [entry, entry.details?.approval_id as string];
    await emitWebhook(tx, tenant, { type, id, session_id, status });
    if (channels.length === 0) return;
    const approval = await getApproval(tx, tenant, id);
    // Slack and e-mail are for a role's holders. A function has no name for the steps between a request and its end.
    const told = channels.filter((channel) =>
      channel.type === "function"
        ? type !== "approval.updated"
        : rolesOf(approval).length > 0 || type === "approval.escalated",
    );
    if (told.length > 0) await queueNotice({ tx, boss }, told, type, approval);
  };

  return async (tx, entry) => {
    await audit(tx, entry);
    const { tenant, action, session_id } = entry;
    const [ofApproval, ofHandoff] = [eventOf(entry), OF_HANDOFFS.find((type) => type === action)];
    if (ofApproval) await announce(tx, entry, ofApproval);
    if (ofHandoff) await emitWebhook(tx, tenant, { type: ofHandoff, id: session_id as string, session_id });
  };
}

export async function queueNotice(
  within: { tx: Tx; boss: PgBoss },
  channels: readonly { name: string }[],
  type: ApprovalEvent,
  approval: Approval,
): Promise<void> {
  const { id: approval_id, tenant_id: tenant } = approval;
  const data: NoticeJob = { id: newId("ntc"), type, tenant, approval_id, outline: outlineOf(approval) };
  for (const channel of channels) await queueDelivery(within, queueOf(channel), { owner: tenant, data });
}

function outlineOf(approval: Approval): string {
  const { server, tool, rule } = approval.request;
  const request = { server, tool, rule, input: {}, fingerprint: "", workspace: "", editable: [], remember: [] };
  return JSON.stringify(shownApproval({ ...approval, request, requested_by: "", signatures: null, decision: null }));
}
