import type { Database } from "../../db/database.ts";
import { PATIENCE_MS, queueDelivery } from "../../db/delivery-queue.ts";
import { selectRecords } from "../../tenants/records.ts";
import { signedHeaders } from "../../tools/http-tool.ts";
import type { WorkerContext } from "../context.ts";
import type { Destination } from "./deliveries.ts";

export const WEBHOOK_QUEUE = "deliver-webhook";
const BATCH = 100;

interface Delivery {
  webhook_id: string;
  tenant_id: string;
  /** Whose webhook it is. An earlier release had only the tenant's. */
  owner?: string | null;
  event: { id: string; data?: { id: string; type: string } };
}

/** Turns the outbox into jobs. */
export async function relayOutbox(db: Database): Promise<void> {
  const moved = await db.transaction(async (tx) => {
    const oldest = tx.selectFrom("outbox").select("position").orderBy("position").limit(BATCH).forUpdate().skipLocked();
    const rows = await tx.deleteFrom("outbox").where("position", "in", oldest).returningAll().execute();
    for (const data of rows)
      await queueDelivery({ tx, boss: db.boss }, WEBHOOK_QUEUE, { owner: data.owner ?? data.tenant_id, data });
    return rows.length;
  });
  if (moved === BATCH) await relayOutbox(db);
}

export function webhooks({ db, guard, cipher }: WorkerContext): Destination<Delivery> {
  return {
    name: "webhook",
    queue: WEBHOOK_QUEUE,
    describe: ({ tenant_id: tenant, webhook_id: webhook }) => ({ tenant, webhook }),
    async deliver({ webhook_id, tenant_id: tenant, event, ...job }) {
      const owner = job.owner ?? tenant;
      const webhook = await selectRecords(db.queries, owner, "webhook").where("id", "=", webhook_id).executeTakeFirst();
      if (webhook?.body.state !== "enabled") return;
      const subject = { [`${event.data?.type.split(".")[0]}_id`]: event.data?.id };
      const body = JSON.stringify({
        type: "event",
        ...event,
        data: { ...event.data, ...subject, organization_id: tenant, workspace_id: tenant },
      });
      const answer = await guard.fetch(webhook.body.url, {
        method: "POST",
        headers: signedHeaders(cipher.open(owner, webhook.secret as string), event.id, body),
        body,
        redirect: "manual",
        signal: AbortSignal.timeout(PATIENCE_MS),
      });
      await answer.body?.cancel();
      if (!answer.ok) throw new Error(`it answered ${answer.status}`);
    },
  };
}
