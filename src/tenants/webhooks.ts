import { type RawBuilder, sql } from "kysely";
import type { Tx } from "../db/database.ts";
import { newId } from "../db/ids.ts";
import { notice } from "../db/notices.ts";

export const WEBHOOK_EVENTS = [
  ...["session.created", "session.archived", "session.deleted", "session.requires_action", "session.budget_reached"],
  ...["session.status_run_started", "session.status_idled", "session.status_rescheduled", "session.status_terminated"],
  ...["deployment_run.succeeded", "deployment_run.failed"],
] as const;

/** The outbox has grown. */
export const OUTBOX_TOPIC = "outbox";

export interface WebhookEvent {
  type: (typeof WEBHOOK_EVENTS)[number];
  /** Of the session or the run. */
  id: string;
  event_ids?: string[];
}

/** A statement that puts events in the outbox of each webhook that wants them. `tenant` is an SQL expression. */
export function outboxInsert(tenant: RawBuilder<unknown>, events: readonly WebhookEvent[]): RawBuilder<unknown> {
  const values = events.map(
    (data) => sql`(${data.type}, ${JSON.stringify({ id: newId("event"), created_at: new Date(), data })}::json)`,
  );
  return sql`
    insert into outbox (webhook_id, tenant_id, event)
    select id, tenant_id, event from records, (values ${sql.join(values)}) as wanted (type, event)
    where tenant_id = ${tenant} and kind = 'webhook' and type = any(tags)
    returning ${notice(OUTBOX_TOPIC)}::text`;
}

export async function emitWebhook(tx: Tx, tenant: string, event: WebhookEvent): Promise<void> {
  await outboxInsert(sql`${tenant}`, [event]).execute(tx);
}
