import { fromKysely, type Job } from "pg-boss";
import { describeFetchError } from "../../net/guard.ts";
import { selectRecords } from "../../tenants/records.ts";
import { signedHeaders } from "../../tools/http-tool.ts";
import type { WorkerContext } from "../context.ts";

const QUEUE = "deliver-webhook";
const BATCH = 100;
const PATIENCE_MS = 10_000;
const AT_ONCE = 64;
/** A tenant whose endpoint is slow must leave room for the others. */
const AT_ONCE_PER_TENANT = 8;

interface Delivery {
  webhook_id: string;
  tenant_id: string;
  event: { id: string; data?: { id: string; type: string } };
}

/** Sends webhook events. Each is a pg-boss job, which is tried for about a day. */
export class Deliveries {
  readonly #context: WorkerContext;
  readonly #underWay = new Map<Promise<void>, string>();
  readonly #roomMade: () => void;

  constructor(context: WorkerContext, roomMade: () => void) {
    this.#context = context;
    this.#roomMade = roomMade;
  }

  async createQueue(): Promise<void> {
    const { boss } = this.#context.db;
    await boss.createQueue(QUEUE, {
      retryLimit: 30,
      retryDelay: 2,
      retryBackoff: true,
      retryDelayMax: 3600,
      expireInSeconds: 60,
      deleteAfterSeconds: 60,
    });
    // Fills pg-boss's queue cache, which it would otherwise do from outside the transaction that sends a job.
    await boss.findJobs(QUEUE, { key: "-" });
  }

  /** Turns the outbox into jobs. */
  async relay(): Promise<void> {
    const { db } = this.#context;
    const moved = await db.transaction(async (tx) => {
      const oldest = tx
        .selectFrom("outbox")
        .select("position")
        .orderBy("position")
        .limit(BATCH)
        .forUpdate()
        .skipLocked();
      const rows = await tx.deleteFrom("outbox").where("position", "in", oldest).returningAll().execute();
      for (const row of rows) await db.boss.send(QUEUE, row, { group: { id: row.tenant_id }, db: fromKysely(tx) });
      return rows.length;
    });
    if (moved > 0) this.#roomMade();
    if (moved === BATCH) await this.relay();
  }

  async fetch(): Promise<void> {
    const tenants = [...this.#underWay.values()];
    if (tenants.length >= AT_ONCE) return;
    const ignoreGroups = [...new Set(tenants)].filter(
      (tenant) => tenants.filter((other) => other === tenant).length >= AT_ONCE_PER_TENANT,
    );
    const jobs = await this.#context.db.boss.fetch<Delivery>(QUEUE, { batchSize: AT_ONCE_PER_TENANT, ignoreGroups });
    for (const job of jobs) {
      // If this fails too, the job expires and comes back.
      const done: Promise<void> = this.#attempt(job)
        .catch((error: unknown) => this.#context.fault("job", error))
        .finally(() => {
          this.#underWay.delete(done);
          this.#roomMade();
        });
      this.#underWay.set(done, job.data.tenant_id);
    }
    if (jobs.length === AT_ONCE_PER_TENANT) this.#roomMade();
  }

  async drain(): Promise<void> {
    await Promise.all(this.#underWay.keys());
  }

  async #attempt(job: Job<Delivery>): Promise<void> {
    const { db, log } = this.#context;
    try {
      await this.#send(job.data);
      await db.boss.complete(QUEUE, job);
    } catch (error) {
      log.warn(
        { tenant: job.data.tenant_id, webhook: job.data.webhook_id },
        `a webhook will be tried again: ${describeFetchError(error)}`,
      );
      await db.boss.fail(QUEUE, job);
    }
  }

  async #send({ webhook_id, tenant_id: tenant, event }: Delivery): Promise<void> {
    const { db, guard, cipher } = this.#context;
    const webhook = await selectRecords(db.queries, tenant, "webhook").where("id", "=", webhook_id).executeTakeFirst();
    if (webhook?.body.state !== "enabled") return;
    const subject = { [`${event.data?.type.split(".")[0]}_id`]: event.data?.id };
    const body = JSON.stringify({
      type: "event",
      ...event,
      data: { ...event.data, ...subject, organization_id: tenant, workspace_id: tenant },
    });
    const headers = signedHeaders(cipher.open(tenant, webhook.secret as string), event.id, body);
    const answer = await guard.fetch(webhook.body.url, {
      method: "POST",
      headers,
      body,
      redirect: "manual",
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    await answer.body?.cancel();
    if (!answer.ok) throw new Error(`it answered ${answer.status}`);
  }
}
