import { deliveryTopic } from "../db/delivery-queue.ts";
import { deleteExpiredSessions } from "../sessions/manage/retention.ts";
import { HOUR_MS, POLL_MS, startChores } from "./chores/chores.ts";
import { Deliveries, type Destination } from "./chores/deliveries.ts";
import { noticesBy } from "./chores/notices.ts";
import type { Repeating } from "./chores/repeat.ts";
import { webhooks } from "./chores/webhooks.ts";
import type { WorkerContext } from "./context.ts";
import type { SessionPool } from "./pool/session-pool.ts";
import { Spares } from "./pool/spares.ts";

const TEND_MS = 100;

export interface ConfigWork extends Pick<WorkerContext, "takeSpare"> {
  /** Ends the spares, and waits for the deliveries under way. */
  stop(): Promise<void>;
}

/** What a worker does beside its sessions for one version of the config: spares, deliveries and retention. */
export function startConfigWork(context: WorkerContext, pool: SessionPool): ConfigWork {
  const { db, metrics, channels, retentionMs } = context;
  const { every, stop } = startChores(context);
  const spares = new Spares(context);
  metrics.gauge("sessions_spare", "Processes that this worker has ready for new sessions.", () => spares.count);
  const tending = every(
    () => (spares.active ? TEND_MS : HOUR_MS),
    "tend spares",
    () => spares.tend(pool.slack),
  );
  const destinations = [webhooks(context), ...channels.map((channel) => noticesBy(context, channel))];
  const deliveries = destinations.map((to: Destination<never>) => {
    const some = new Deliveries(context, to, () => delivering.now());
    const delivering: Repeating = every(
      2 * POLL_MS,
      `deliver by ${to.name}`,
      () => some.fetch(),
      deliveryTopic(to.queue),
    );
    return some;
  });
  if (retentionMs)
    every(Math.min(HOUR_MS, retentionMs), "delete expired sessions", () => deleteExpiredSessions(db, retentionMs));

  return {
    takeSpare(wanted, tenant) {
      const spare = spares.take(wanted, tenant);
      tending.now();
      return spare;
    },
    async stop() {
      await stop();
      await Promise.all([spares.close(), ...deliveries.map((some) => some.drain())]);
    },
  };
}
