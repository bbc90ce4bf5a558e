import { type RawBuilder, sql } from "kysely";
import type { Tx } from "../db/database.ts";
import { newId } from "../db/ids.ts";
import { notice } from "../db/notices.ts";

export const WEBHOOK_EVENTS = [
  ...["session.created", "session.archived", "session.deleted", "session.requires_action", "session.budget_reached"],
  ...["session.status_run_started", "session.status_idled", "session.status_rescheduled", "session.status_terminated"],
  ...["session.updated", "deployment_run.started", "deployment_run.succeeded", "deployment_run.failed"],
  ...["session.thread_created", "session.thread_idled", "session.thread_terminated"],
  ...["approval.requested", "approval.escalated", "approval.updated"],
  ...["approval.decided", "approval.expired", "approval.cancelled"],
  ...["memory_store.created", "memory_store.archived", "memory_store.deleted"],
  ...["handoff.requested", "handoff.cancelled", "handoff.taken", "handoff.returned"],
] as const;

/** The outbox has grown. */
export const OUTBOX_TOPIC = "outbox";

export interface WebhookEvent {
  type: (typeof WEBHOOK_EVENTS)[number];
  /** Of the session, the run or the approval. A handoff has its session's. */
  id: string;
  event_ids?: string[];
  session_id?: string | undefined;
  session_thread_id?: string;
  /** An approval's, once the event has happened. */
  status?: string;
}

/** A statement that puts events in the outbox of each webhook that wants them, the operator's too. `tenant` is an SQL expression. */
export function outboxInsert(tenant: RawBuilder<unknown>, events: readonly WebhookEvent[]): RawBuilder<unknown> {
  const values = events.map(
    (data) => sql`(${data.type}, ${JSON.stringify({ id: newId("event"), created_at: new Date(), data })}::json)`,
  );
  return sql`
    insert into outbox (webhook_id, tenant_id, owner, event)
    select id, ${tenant}, tenant_id, event
    from (select id, tenant_id, tags from records where tenant_id = ${tenant} and kind = 'webhook'
      union all select id, tenant_id, tags from operator_records where ${tenant} is not null) as webhooks,
      (values ${sql.join(values)}) as wanted (type, event)
    where type = any(tags)
    returning ${notice(OUTBOX_TOPIC)}::text`;
}

export async function emitWebhook(tx: Tx, tenant: string, event: WebhookEvent): Promise<void> {
  await outboxInsert(sql`${tenant}::text`, [event]).execute(tx);
}
