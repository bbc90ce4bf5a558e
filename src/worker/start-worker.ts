import { newId } from "../db/ids.ts";
import { expireApprovals } from "../gate/expire-approvals.ts";
import { resumeAffordable } from "../sessions/budget.ts";
import { HEARTBEAT_SECONDS } from "../sessions/hold-jobs.ts";
import { deleteExpiredSessions } from "../sessions/retention.ts";
import { callNextInLine } from "../sessions/slots.ts";
import { DELETIONS_TOPIC, JOBS_TOPIC, LIMITS_TOPIC, SLOTS_TOPIC } from "../sessions/topics.ts";
import { LocalFolders } from "../workspace/local-folders.ts";
import type { WorkerOptions } from "./context.ts";
import { checkIn, checkOut } from "./fleet.ts";
import { makeWorkerFolder, sweepDeadWorkers } from "./folders.ts";
import { Holders } from "./holders.ts";
import { type Repeating, repeat } from "./repeat.ts";
import { enqueueForgotten, reclaimJobs, renewJobs } from "./sweep.ts";
import { tidier } from "./tidy.ts";

/** New jobs come with a notice. Polling finds those that come back when a heartbeat lapses. */
const POLL_MS = 1000;
const SWEEP_MS = 30_000;
const RENEWAL_MS = 60 * 60_000;
const HEARTBEAT_MS = (HEARTBEAT_SECONDS * 1000) / 4;
/** With the grace for running tools, this fits the 30 seconds that most supervisors allow after SIGTERM. */
const DRAIN_MS = 20_000;

export interface Worker {
  /** Takes no more sessions, lets running turns end or hands them over, and leaves no process or temp folder. */
  drain(): Promise<void>;
}

export async function startWorker(options: WorkerOptions): Promise<Worker> {
  const { db, dataFolder, log, retentionMs } = options;
  await reclaimJobs(db, await sweepDeadWorkers(dataFolder));
  const id = newId("worker");
  const folder = await makeWorkerFolder(dataFolder, id);

  const every = (ms: number, task: string, work: () => Promise<unknown>): Repeating =>
    repeat(ms, work, (error) => log.warn({ err: error }, `could not ${task}`));
  const context = {
    ...options,
    id,
    folder,
    local: await LocalFolders.open(dataFolder),
    roomMade: (): void => fetching.now(),
  };
  const holders = new Holders(context);
  const { note, tidy } = tidier(context);
  const presence = every(HEARTBEAT_MS, "check in", () => checkIn(db.queries, id, [...options.agents.keys()]));
  const fetching: Repeating = every(POLL_MS, "fetch jobs", () => holders.fetch());
  const heartbeats = every(HEARTBEAT_MS, "send heartbeats", () => holders.heartbeat());
  const renewals = every(RENEWAL_MS, "renew jobs", () => renewJobs(db, holders.jobs));
  const sweeps = every(SWEEP_MS, "sweep sessions", () => enqueueForgotten(db));
  const tidying = every(SWEEP_MS, "remove deleted files", tidy);
  const retention = every(
    Math.min(RENEWAL_MS, retentionMs ?? RENEWAL_MS),
    "delete expired sessions",
    async () => retentionMs && deleteExpiredSessions(db, retentionMs),
  );
  const expiries = every(POLL_MS, "expire approvals", () => expireApprovals(db, options.audit));
  const slots = every(SWEEP_MS, "hand out free slots", () => callNextInLine(db));
  const budgets = every(SWEEP_MS, "resume turns within budget", () => resumeAffordable(db));
  const listeners = [
    db.listen(JOBS_TOPIC, fetching.now),
    db.listen(DELETIONS_TOPIC, note),
    db.listen(DELETIONS_TOPIC, tidying.now),
    db.listen(SLOTS_TOPIC, slots.now),
    db.listen(LIMITS_TOPIC, slots.now),
    db.listen(LIMITS_TOPIC, budgets.now),
  ];

  return {
    async drain() {
      for (const stopListening of listeners) stopListening();
      await Promise.all(
        [presence, fetching, renewals, sweeps, tidying, retention, expiries, slots, budgets].map((task) => task.stop()),
      );
      await checkOut(db.queries, id).catch(() => {});
      await holders.drain(DRAIN_MS);
      await heartbeats.stop();
      await folder.remove();
    },
  };
}
