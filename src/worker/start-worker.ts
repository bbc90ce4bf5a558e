import { createDeliveryQueue } from "../db/delivery-queue.ts";
import { newId } from "../db/ids.ts";
import { resumeConnected } from "../gate/approvals/connect.ts";
import { settleDueApprovals } from "../gate/approvals/due.ts";
import { forgetClosed } from "../notify/sent-notices.ts";
import { resumeDelayed } from "../sessions/dispatch/delays.ts";
import { HEARTBEAT_SECONDS } from "../sessions/dispatch/hold-jobs.ts";
import { callNextInLine } from "../sessions/dispatch/slots.ts";
import { warm } from "../sessions/dispatch/warming.ts";
import { runDueDeployments } from "../sessions/manage/deployments.ts";
import { resumeAffordable } from "../sessions/spend/budget.ts";
import { DELETIONS_TOPIC, JOBS_TOPIC, LIMITS_TOPIC, SLOTS_TOPIC, WARM_TOPIC } from "../sessions/topics.ts";
import { CREDENTIALS_TOPIC } from "../tenants/credentials.ts";
import { OUTBOX_TOPIC } from "../tenants/webhooks.ts";
import { LocalFolders } from "../workspace/local-folders.ts";
import { HOUR_MS, POLL_MS, startChores } from "./chores/chores.ts";
import { reclaimDeliveries } from "./chores/deliveries.ts";
import { LateCharges } from "./chores/late-charges.ts";
import { historyTidier } from "./chores/memory-history.ts";
import { type Repeating, repeat } from "./chores/repeat.ts";
import { tidier } from "./chores/tidy.ts";
import { relayOutbox, WEBHOOK_QUEUE } from "./chores/webhooks.ts";
import { type ConfigWork, startConfigWork } from "./config-work.ts";
import type { WorkerContext, WorkerOptions } from "./context.ts";
import { faultReporter } from "./faults.ts";
import { PackageCopies } from "./packages/copies.ts";
import { checkIn, checkOut } from "./pool/fleet.ts";
import { SessionPool } from "./pool/session-pool.ts";
import { StartLine } from "./pool/start-line.ts";
import { enqueueForgotten, reclaimJobs, renewJobs } from "./pool/sweep.ts";
import { makeWorkerFolder, sweepDeadWorkers } from "./process/folders.ts";
import { LiveProcess } from "./process/live-process.ts";

const SWEEP_MS = 30_000;
const MAX_HINTS = 4;
const HEARTBEAT_MS = (HEARTBEAT_SECONDS * 1000) / 4;
/** With the grace for running tools, this fits the 30 seconds that most supervisors allow after SIGTERM. */
const DRAIN_MS = 20_000;
/** A reload cuts no turn short: this is the longest that `caps.turn` can be. */
const RELOAD_MS = 24 * 24 * HOUR_MS;

export interface Worker {
  /**
   * Takes up another config, on the same storage. A running turn ends under the config that it began with. Every session then
   * sleeps, and so wakes under the new one.
   */
  reload(options: WorkerOptions): void;
  /** Takes no more sessions, gives running turns `ms` to end or hands them over, and leaves no process or temp folder. */
  drain(ms?: number): Promise<void>;
}

export async function startWorker(
  options: WorkerOptions,
  startProcess: WorkerContext["startProcess"] = LiveProcess.start,
): Promise<Worker> {
  const { db, dataFolder } = options;
  await reclaimJobs(db, await sweepDeadWorkers(dataFolder));
  const id = newId("worker");
  const folder = await makeWorkerFolder(dataFolder, id);

  const { every, listen, failedTo, stop } = startChores(options);
  const fault = faultReporter(options);
  const lateCharges = new LateCharges(options, fault);
  const local = await LocalFolders.open(dataFolder);
  const context: WorkerContext = {
    takeSpare: () => undefined,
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
  options.metrics.gauge("sessions_live", "Sessions that this worker holds.", () => pool.all.length);
  // One hint at a time, and only the latest few: a burst of them must not fill the queue.
  const hints: string[] = [];
  listen(WARM_TOPIC, (hint) => hint && hints.push(hint) > MAX_HINTS && hints.shift());
  await createDeliveryQueue(db.boss, WEBHOOK_QUEUE);
  await reclaimDeliveries(db);
  const { note, tidy } = tidier(context);
  listen(DELETIONS_TOPIC, note);

  // New jobs come with a notice. Polling finds those that come back when a heartbeat lapses.
  const fetching: Repeating = every(POLL_MS, "fetch jobs", () => pool.fetch(), JOBS_TOPIC);
  every(
    HOUR_MS,
    "start processes ahead",
    async () => {
      for (const hint of hints.splice(0)) if (pool.canGuess) await warm(db, hint);
    },
    WARM_TOPIC,
  );
  every(SWEEP_MS, "queue webhooks", () => relayOutbox(db), OUTBOX_TOPIC);
  every(HOUR_MS, "forget old notices", () => forgetClosed(db.queries));
  const checkingIn = every(HEARTBEAT_MS, "check in", () => checkIn(db.queries, id, [...context.catalog.agents.keys()]));
  every(HOUR_MS, "tidy memory stores", historyTidier(db));
  every(HOUR_MS, "renew jobs", () => renewJobs(db, pool.jobs));
  every(SWEEP_MS, "sweep sessions", () => enqueueForgotten(db));
  every(SWEEP_MS, "remove deleted files", tidy, DELETIONS_TOPIC);
  every(POLL_MS, "charge requests late", () => lateCharges.retry());
  every(POLL_MS, "escalate and expire approvals", () => settleDueApprovals(db, context.audit));
  every(SWEEP_MS, "resume connected calls", () => resumeConnected(db, context.audit), CREDENTIALS_TOPIC);
  every(POLL_MS, "resume delayed turns", () => resumeDelayed(db));
  every(POLL_MS, "run deployments", () => runDueDeployments(context));
  every(SWEEP_MS, "hand out free slots", () => callNextInLine(db), SLOTS_TOPIC, LIMITS_TOPIC);
  every(SWEEP_MS, "resume turns within budget", () => resumeAffordable(db), LIMITS_TOPIC);
  const configure = (): ConfigWork => {
    // A runner copies the context too, so all that it uses stays of one version of the config, its spares included.
    // The last `takeSpare` is left out, since it would keep every earlier version in memory.
    const work = startConfigWork({ ...context, takeSpare: () => undefined }, pool);
    context.takeSpare = work.takeSpare;
    return work;
  };
  let configWork = configure();
  let outdated: Promise<unknown> | undefined;
  // These go on while it drains.
  const heartbeats = repeat(HEARTBEAT_MS, () => pool.heartbeat(), failedTo("send heartbeats"));
  let drained: Promise<void> | undefined;
  const drain = async (ms: number): Promise<void> => {
    // A chore can take minutes, as when it removes many blobs. Turns must be handed over before a supervisor kills the process.
    const stopping = Promise.all([configWork.stop(), stop()]);
    await Promise.all([fetching.stop(), checkingIn.stop()]);
    await checkOut(db.queries, id).catch(failedTo("check out"));
    await Promise.all([pool.drain(ms), stopping, outdated]);
    await Promise.all([heartbeats.stop(), lateCharges.retry()]);
    await folder.remove();
  };

  return {
    reload(next) {
      Object.assign(context, next);
      outdated = Promise.all([outdated, configWork.stop().catch(failedTo("end the last config's work"))]).then(
        () => {},
      );
      configWork = configure();
      checkingIn.now();
      for (const { signals } of pool.all) signals.leaveWithin(RELOAD_MS);
    },
    drain(ms = DRAIN_MS) {
      drained ??= drain(ms);
      return drained;
    },
  };
}
