import { availableParallelism } from "node:os";
import type { Job } from "pg-boss";
import { HOLD_QUEUE, type HoldJob, JOB_EXPIRY_SECONDS } from "../sessions/hold-jobs.ts";
import type { WorkerContext } from "./context.ts";
import { Holder } from "./holder.ts";

/** More at once would each start slower, and a newcomer's job would have no backlog left to overtake. */
const MAX_STARTING = 2 * availableParallelism();
/** The share of its capacity by which a full worker goes over it, for tenants that have nothing running there. */
const RESERVE = 0.1;
/** Few enough that a burst spreads over all workers. */
const FETCH_BATCH = 4;
/** Heartbeats do not put off a job's expiry, so its holder hands over before then. */
const HANDOVER_MS = 30 * 60_000;

interface Held {
  holder: Holder;
  since: number;
  done: Promise<void>;
}

/** The sessions that one worker holds, and their jobs. */
export class Holders {
  readonly #context: WorkerContext;
  readonly #held = new Map<string, Held>();

  constructor(context: WorkerContext) {
    this.#context = context;
  }

  /** Takes waiting jobs while there is room. An idle session counts as room: the longest idle is put to sleep. */
  async fetch(): Promise<void> {
    const { db, capacity, roomMade } = this.#context;
    const staying = this.#all().filter(({ attention }) => !attention.leaveBy);
    const idle = staying
      .map(({ attention }) => attention)
      .filter(({ idleSince }) => idleSince)
      .sort((a, b) => (a.idleSince ?? 0) - (b.idleSince ?? 0));
    const free = capacity - staying.length;
    const full = free + idle.length <= 0;
    const room = full ? Math.min(1, free + idle.length + Math.ceil(capacity * RESERVE)) : free + idle.length;
    const batchSize = Math.min(FETCH_BATCH, room, MAX_STARTING - staying.filter(({ starting }) => starting).length);
    if (batchSize <= 0) return;

    const ignoreGroups = full ? [...new Set(staying.map(({ job }) => job.data.tenant))] : null;
    const jobs = await db.boss.fetch<HoldJob>(HOLD_QUEUE, { batchSize, ignoreGroups });
    for (const attention of idle.slice(0, Math.max(0, jobs.length - free))) attention.leaveWithin(HANDOVER_MS);
    for (const job of jobs) this.#start(job);
    if (jobs.length === batchSize) roomMade();
  }

  async heartbeat(): Promise<void> {
    for (const { holder, since } of this.#held.values()) {
      if (Date.now() > since + JOB_EXPIRY_SECONDS * 1000 - 2 * HANDOVER_MS) holder.attention.leaveWithin(HANDOVER_MS);
    }
    const holders = this.#all();
    if (holders.length === 0) return;
    const jobs = holders.map(({ job }) => job);
    const { affected } = (await this.#context.db.boss.touch(HOLD_QUEUE, jobs)) as { affected?: number };
    // Some were taken over. Each holder finds out whether it is one of them at its next look.
    if (affected !== jobs.length) for (const { attention } of holders) attention.inboxChanged();
  }

  /** Gives running turns `ms` to end, then hands them over. */
  async drain(ms: number): Promise<void> {
    for (const { attention } of this.#all()) attention.leaveWithin(ms);
    await Promise.all([...this.#held.values()].map(({ done }) => done));
  }

  #start(job: Job<HoldJob>): void {
    const { session } = job.data;
    // A job can come back to a worker that still has the session. The two must not share its workspace.
    const earlier = this.#held.get(session);
    earlier?.holder.attention.leaveWithin(0);
    const holder = new Holder(this.#context, job);
    const done = Promise.resolve(earlier?.done)
      .then(() => holder.hold())
      .finally(() => {
        if (this.#held.get(session)?.holder === holder) this.#held.delete(session);
        this.#context.roomMade();
      });
    this.#held.set(session, { holder, since: Date.now(), done });
  }

  #all(): Holder[] {
    return [...this.#held.values()].map(({ holder }) => holder);
  }
}
