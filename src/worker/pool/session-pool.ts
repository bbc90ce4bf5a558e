import { availableParallelism } from "node:os";
import type { Job } from "pg-boss";
import { HOLD_QUEUE, type HoldJob } from "../../sessions/dispatch/hold-jobs.ts";
import type { WorkerContext } from "../context.ts";
import type { SessionRunner } from "../session/runner.ts";
import { evictable } from "./eviction.ts";
import { SessionJob } from "./session-job.ts";
import type { Slack } from "./spares.ts";
import { anyUnplaced } from "./unplaced.ts";

/** More at once would each start slower, and a newcomer's job would have no backlog left to overtake. */
const MAX_STARTING = 2 * availableParallelism();
/** The share of its capacity by which a full worker goes over it, for tenants that have nothing running there. */
const RESERVE = 0.1;
const GUESS_SHARE = 0.8;
/** Few enough that a burst spreads over all workers. */
const FETCH_BATCH = 4;
/** For an idle session that is put to sleep just as a turn begins. */
const EVICTION_MS = 30 * 60_000;

/** The sessions that one worker holds, and their jobs. */
export class SessionPool {
  readonly #context: WorkerContext;
  /** By session, or by team. */
  readonly #crews = new Map<string, { crew: SessionJob; done: Promise<void> }>();

  /** Whether jobs may be waiting only because there was no room for them. */
  short = false;

  constructor(context: WorkerContext) {
    this.#context = context;
  }

  get jobs(): Job<HoldJob>[] {
    return [...this.#crews.values()].map(({ crew }) => crew.job);
  }

  get all(): SessionRunner[] {
    return [...this.#crews.values()].flatMap(({ crew }) => [...crew.holders.values()]);
  }

  get slack(): Slack {
    const { all } = this;
    return { room: this.#context.capacity - all.length, starting: all.some(({ starting }) => starting) };
  }

  /** Whether a process started on a guess would cost no other session its place or its turn to start. */
  get canGuess(): boolean {
    const { all } = this;
    return (
      all.length < this.#context.capacity * GUESS_SHARE && all.filter(({ starting }) => starting).length < MAX_STARTING
    );
  }

  /** Takes waiting jobs while there is room. An idle session counts as room: the longest idle is put to sleep. */
  async fetch(): Promise<void> {
    const { db, capacity, roomMade } = this.#context;
    const staying = this.all.filter(({ signals }) => !signals.leaveBy);
    const free = capacity - staying.length;
    const { freely, lastResort } = evictable(
      staying.flatMap(({ idle, signals }) => (idle ? [{ ...idle, signals }] : [])),
      capacity,
    );
    const pressed = free + freely.length <= 0 && lastResort.length > 0 && (await anyUnplaced(db.queries));
    const idle = [...freely, ...(pressed ? lastResort : [])].map(({ signals }) => signals);
    const full = free + idle.length <= 0;
    const room = full ? Math.min(1, free + idle.length + Math.ceil(capacity * RESERVE)) : free + idle.length;
    const batchSize = Math.min(FETCH_BATCH, room, MAX_STARTING - staying.filter(({ starting }) => starting).length);
    this.short = true;
    if (batchSize <= 0) return;

    const ignoreGroups = full ? [...new Set(staying.map(({ assignment }) => assignment.tenant))] : null;
    const jobs = await db.boss.fetch<HoldJob>(HOLD_QUEUE, { batchSize, ignoreGroups });
    for (const signals of idle.slice(0, Math.max(0, jobs.length - free))) signals.leaveWithin(EVICTION_MS);
    for (const job of jobs) this.#start(job);
    this.short = full || jobs.length === batchSize;
    if (jobs.length === batchSize) roomMade();
  }

  async heartbeat(): Promise<void> {
    const { jobs } = this;
    if (jobs.length === 0) return;
    const { affected } = (await this.#context.db.boss.touch(HOLD_QUEUE, jobs)) as { affected?: number };
    // Some were taken over. Each holder finds out whether it is one of them at its next look.
    if (affected !== jobs.length) for (const { signals } of this.all) signals.inboxChanged();
  }

  /** Gives running turns `ms` to end, then hands them over. */
  async drain(ms: number): Promise<void> {
    for (const { crew } of this.#crews.values()) crew.leaveWithin(ms);
    await Promise.all([...this.#crews.values()].map(({ done }) => done));
  }

  #start(job: Job<HoldJob>): void {
    const key = job.data.team ?? job.data.session;
    // A job can come back to a worker that still has the session. The two must not share its folders.
    const earlier = this.#crews.get(key);
    earlier?.crew.leaveWithin(0);
    const crew = new SessionJob(this.#context, job);
    const done = Promise.resolve(earlier?.done)
      .then(() => crew.run())
      .finally(() => this.#crews.get(key)?.crew === crew && this.#crews.delete(key));
    this.#crews.set(key, { crew, done });
  }
}
