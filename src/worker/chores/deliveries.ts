import { sql } from "kysely";
import type { Job } from "pg-boss";
import type { Database } from "../../db/database.ts";
import { RETRIES } from "../../db/delivery-queue.ts";
import { JOBS_SCHEMA } from "../../db/open-database.ts";
import { describeFetchError } from "../../net/guard.ts";
import type { WorkerContext } from "../context.ts";

const AT_ONCE = 64;
/** A tenant whose endpoint is slow must leave room for the others. */
const AT_ONCE_PER_OWNER = 8;

/** One way out: the webhooks, or a channel of `notify`. */
export interface Destination<Data> {
  /** What logs and metrics call it. */
  name: string;
  queue: `deliver-${string}`;
  /** A throw has the job tried again. */
  deliver(data: Data): Promise<void>;
  /** What a log line says of a job. */
  describe(data: Data): object;
}

/** The embedded database has no other worker, so a delivery that is active at the start need not wait to expire. */
export async function reclaimDeliveries({ embedded, queries, boss }: Database): Promise<void> {
  if (!embedded) return;
  const { rows } = await sql<{ name: string; id: string }>`
    select name, id from ${sql.id(JOBS_SCHEMA, "job")} where name like 'deliver-%' and state = 'active'`.execute(
    queries,
  );
  for (const { name, id } of rows) await boss.fail(name, id);
}

/** Works off one delivery queue. Each has room of its own, so one that is down delays no other. */
export class Deliveries<Data> {
  readonly #context: WorkerContext;
  readonly #to: Destination<Data>;
  readonly #underWay = new Map<Promise<void>, string>();
  readonly #roomMade: () => void;

  constructor(context: WorkerContext, to: Destination<Data>, roomMade: () => void) {
    this.#context = context;
    this.#to = to;
    this.#roomMade = roomMade;
  }

  async fetch(): Promise<void> {
    const owners = [...this.#underWay.values()];
    if (owners.length >= AT_ONCE) return;
    const ignoreGroups = [...new Set(owners)].filter(
      (owner) => owners.filter((other) => other === owner).length >= AT_ONCE_PER_OWNER,
    );
    const jobs = await this.#context.db.boss.fetch<Data>(this.#to.queue, {
      batchSize: AT_ONCE_PER_OWNER,
      ignoreGroups,
    });
    for (const job of jobs) {
      // If this fails too, the job expires and comes back.
      const done: Promise<void> = this.#attempt(job)
        .catch((error: unknown) => this.#context.fault("job", error))
        .finally(() => {
          this.#underWay.delete(done);
          this.#roomMade();
        });
      this.#underWay.set(done, job.groupId ?? "");
    }
    if (jobs.length === AT_ONCE_PER_OWNER) this.#roomMade();
  }

  async drain(): Promise<void> {
    await Promise.all(this.#underWay.keys());
  }

  async #attempt(job: Job<Data>): Promise<void> {
    const { db, log, metrics } = this.#context;
    const { name: channel, queue } = this.#to;
    try {
      await this.#to.deliver(job.data);
      await db.boss.complete(queue, job);
      metrics.deliveries.inc({ channel, outcome: "done" });
    } catch (error) {
      const [fields, cause] = [{ err: error, channel, ...this.#to.describe(job.data) }, describeFetchError(error)];
      const last = job.retryCount >= RETRIES;
      if (last) log.error(fields, `a delivery is given up: ${cause}`);
      else log.warn(fields, `a delivery will be tried again: ${cause}`);
      metrics.deliveries.inc({ channel, outcome: last ? "given_up" : "failed" });
      await db.boss.fail(queue, job);
    }
  }
}
