// A queue of things to tell the outside world. Each is a pg-boss job, which is tried for about a day.
import { fromKysely, type PgBoss } from "pg-boss";
import type { Tx } from "./database.ts";
import { notify } from "./notices.ts";

export const RETRIES = 30;
/** How long whatever is told may take to answer. */
export const PATIENCE_MS = 10_000;
/** A job that has run this long is taken to have died with its worker. */
export const EXPIRY_SECONDS = 60;

/** The queue has a new job. */
export const deliveryTopic = (queue: string): string => `deliver:${queue}`;

export async function createDeliveryQueue(boss: PgBoss, queue: string): Promise<void> {
  await boss.createQueue(queue, {
    retryLimit: RETRIES,
    retryDelay: 2,
    retryBackoff: true,
    retryDelayMax: 3600,
    expireInSeconds: EXPIRY_SECONDS,
    deleteAfterSeconds: 60,
  });
  // Fills pg-boss's queue cache, which it would otherwise do from outside the transaction that sends a job.
  await boss.findJobs(queue, { key: "-" });
}

/** The jobs of one `owner`, which is mostly a tenant, get only a share of a worker. */
export async function queueDelivery(
  { tx, boss }: { tx: Tx; boss: PgBoss },
  queue: string,
  { owner, data, ...options }: { owner: string; data: object; id?: string; startAfter?: Date },
): Promise<void> {
  await boss.send(queue, data, { ...options, group: { id: owner }, db: fromKysely(tx) });
  await notify(tx, deliveryTopic(queue));
}
