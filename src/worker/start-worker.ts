import { createDeliveryQueue, deliveryTopic } from "../db/delivery-queue.ts";
import { newId } from "../db/ids.ts";
import { resumeConnected } from "../gate/approvals/connect.ts";
import { settleDueApprovals } from "../gate/approvals/due.ts";
import { forgetClosed } from "../notify/sent-notices.ts";
import { resumeDelayed } from "../sessions/dispatch/delays.ts";
import { HEARTBEAT_SECONDS } from "../sessions/dispatch/hold-jobs.ts";
import { callNextInLine } from "../sessions/dispatch/slots.ts";
import { warm } from "../sessions/dispatch/warming.ts";
import { runDueDeployments } from "../sessions/manage/deployments.ts";
import { deleteExpiredSessions } from "../sessions/manage/retention.ts";
import { resumeAffordable } from "../sessions/spend/budget.ts";
import { DELETIONS_TOPIC, JOBS_TOPIC, LIMITS_TOPIC, SLOTS_TOPIC, WARM_TOPIC } from "../sessions/topics.ts";
import { CREDENTIALS_TOPIC } from "../tenants/credentials.ts";
import { OUTBOX_TOPIC } from "../tenants/webhooks.ts";
import { LocalFolders } from "../workspace/local-folders.ts";
import { Deliveries, type Destination, reclaimDeliveries } from "./chores/deliveries.ts";
import { LateCharges } from "./chores/late-charges.ts";
import { historyTidier } from "./chores/memory-history.ts";
import { noticesBy } from "./chores/notices.ts";
import { type Interval, type Repeating, repeat } from "./chores/repeat.ts";
import { tidier } from "./chores/tidy.ts";
import { relayOutbox, WEBHOOK_QUEUE, webhooks } from "./chores/webhooks.ts";
import type { WorkerContext, WorkerOptions } from "./context.ts";
import { faultReporter } from "./faults.ts";
import { PackageCopies } from "./packages/copies.ts";
import { checkIn, checkOut } from "./pool/fleet.ts";
import { SessionPool } from "./pool/session-pool.ts";
import { Spares } from "./pool/spares.ts";
import { StartLine } from "./pool/start-line.ts";
import { enqueueForgotten, reclaimJobs, renewJobs } from "./pool/sweep.ts";
import { makeWorkerFolder, sweepDeadWorkers } from "./process/folders.ts";
import { LiveProcess } from "./process/live-process.ts";

/** New jobs come with a notice. Polling finds those that come back when a heartbeat lapses. */
const POLL_MS = 1000;
const SWEEP_MS = 30_000;
const TEND_MS = 100;
const MAX_HINTS = 4;
const HOUR_MS = 60 * 60_000;
const HEARTBEAT_MS = (HEARTBEAT_SECONDS * 1000) / 4;
/** With the grace for running tools, this fits the 30 seconds that most supervisors allow after SIGTERM. */
const DRAIN_MS = 20_000;

export interface Worker {
  /** Takes no more sessions, lets running turns end or hands them over, and leaves no process or temp folder. */
  drain(): Promise<void>;
}

export async function startWorker(
  options: WorkerOptions,
  startProcess: WorkerContext["startProcess"] = LiveProcess.start,
): Promise<Worker> {
  const { db, dataFolder, log, retentionMs } = options;
  await reclaimJobs(db, await sweepDeadWorkers(dataFolder));
  const id = newId("worker");
  const folder = await makeWorkerFolder(dataFolder, id);

  const chores: Repeating[] = [];
  const listeners: (() => void)[] = [];
  const failedTo =
    (task: string) =>
    (error: unknown): void => {
      options.metrics.faults.inc({ where: "chore" });
      log.warn({ err: error }, `could not ${task}`);
    };
  /** Runs `work` every `ms`, and on each notice of the topics. */
  const every = (ms: Interval, task: string, work: () => Promise<unknown>, ...topics: string[]): Repeating => {
    const chore = repeat(ms, work, failedTo(task));
    chores.push(chore);
    listeners.push(...topics.map((topic) => db.listen(topic, chore.now)));
    return chore;
  };
  const fault = faultReporter(options);
  const lateCharges = new LateCharges(options, fault);
  const local = await LocalFolders.open(dataFolder);
  const context: WorkerContext = {
    takeSpare: (wanted, tenant) => {
      const spare = spares.take(wanted, tenant);
      tending.now();
      return spare;
    },
    ...options,
    id,
    fault,
    lateCharges,
    starts: new StartLine(),
    startProcess,
    folder,
    local,
    packages: new PackageCopies(db, local, id),
    roomMade: () => (pool.short ? fetching.now() : undefined),
  };
  const pool = new SessionPool(context);
  const spares = new Spares(context);
  options.metrics.gauge("sessions_live", "Sessions that this worker holds.", () => pool.all.length);
  options.metrics.gauge("sessions_spare", "Processes that this worker has ready for new sessions.", () => spares.count);
  // One hint at a time, and only the latest few: a burst of them must not fill the queue.
  const hints: string[] = [];
  listeners.push(db.listen(WARM_TOPIC, (hint) => hint && hints.push(hint) > MAX_HINTS && hints.shift()));
  await createDeliveryQueue(db.boss, WEBHOOK_QUEUE);
  await reclaimDeliveries(db);
  const { note, tidy } = tidier(context);
  listeners.push(db.listen(DELETIONS_TOPIC, note));

  const fetching: Repeating = every(POLL_MS, "fetch jobs", () => pool.fetch(), JOBS_TOPIC);
  const tending = every(
    () => (spares.active ? TEND_MS : HOUR_MS),
    "tend spares",
    () => spares.tend(pool.slack),
  );
  every(
    HOUR_MS,
    "start processes ahead",
    async () => {
      for (const hint of hints.splice(0)) if (pool.canGuess) await warm(db, hint);
    },
    WARM_TOPIC,
  );
  const destinations = [webhooks(context), ...options.channels.map((channel) => noticesBy(context, channel))];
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
  every(SWEEP_MS, "queue webhooks", () => relayOutbox(db), OUTBOX_TOPIC);
  every(HOUR_MS, "forget old notices", () => forgetClosed(db.queries));
  every(HEARTBEAT_MS, "check in", () => checkIn(db.queries, id, [...options.catalog.agents.keys()]));
  every(HOUR_MS, "tidy memory stores", historyTidier(db));
  every(HOUR_MS, "renew jobs", () => renewJobs(db, pool.jobs));
  every(SWEEP_MS, "sweep sessions", () => enqueueForgotten(db));
  every(SWEEP_MS, "remove deleted files", tidy, DELETIONS_TOPIC);
  every(POLL_MS, "charge requests late", () => lateCharges.retry());
  every(POLL_MS, "escalate and expire approvals", () => settleDueApprovals(db, options.audit));
  every(SWEEP_MS, "resume connected calls", () => resumeConnected(db, options.audit), CREDENTIALS_TOPIC);
  every(POLL_MS, "resume delayed turns", () => resumeDelayed(db));
  every(POLL_MS, "run deployments", () => runDueDeployments(options));
  every(SWEEP_MS, "hand out free slots", () => callNextInLine(db), SLOTS_TOPIC, LIMITS_TOPIC);
  every(SWEEP_MS, "resume turns within budget", () => resumeAffordable(db), LIMITS_TOPIC);
  if (retentionMs)
    every(Math.min(HOUR_MS, retentionMs), "delete expired sessions", () => deleteExpiredSessions(db, retentionMs));
  // These go on while it drains.
  const heartbeats = repeat(HEARTBEAT_MS, () => pool.heartbeat(), failedTo("send heartbeats"));

  return {
    async drain() {
      for (const stopListening of listeners) stopListening();
      await Promise.all(chores.map((chore) => chore.stop()));
      await checkOut(db.queries, id).catch(failedTo("check out"));
      await Promise.all([pool.drain(DRAIN_MS), spares.close(), ...deliveries.map((some) => some.drain())]);
      await Promise.all([heartbeats.stop(), lateCharges.retry()]);
      await folder.remove();
    },
  };
}
