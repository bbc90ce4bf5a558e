import type { Job } from "pg-boss";
import { HOLD_QUEUE, type HoldJob } from "../../sessions/dispatch/hold-jobs.ts";
import type { WorkerContext } from "../context.ts";
import type { SessionRunner } from "../session/runner.ts";
import { evictable } from "./eviction.ts";
import { intake } from "./intake.ts";
import { SessionJob } from "./session-job.ts";
import type { Slack } from "./spares.ts";
import { MAX_STARTING } from "./start-line.ts";
import { anyUnplaced } from "./sweep.ts";

const GUESS_SHARE = 0.8;
/** For an idle session that is put to sleep just as a turn begins. */
const EVICTION_MS = 30 * 60_000;

const isStarting = ({ load }: SessionRunner): boolean => load === "starting";

/** The sessions that one worker holds, and their jobs. */
export class SessionPool {
  readonly #context: WorkerContext;
  /** By session, or by team. */
  readonly #held = new Map<string, { sessionJob: SessionJob; done: Promise<void> }>();

  /** Whether jobs may be waiting only because there was no room for them. */
  short = false;

  constructor(context: WorkerContext) {
    this.#context = context;
  }

  get jobs(): Job<HoldJob>[] {
    return [...this.#held.values()].map(({ sessionJob }) => sessionJob.job);
  }

  get all(): SessionRunner[] {
    return [...this.#held.values()].flatMap(({ sessionJob }) => [...sessionJob.runners.values()]);
  }

  get slack(): Slack {
    const { all } = this;
    return { room: this.#context.capacity - all.length, starting: all.some(isStarting) };
  }

  /** Whether a process started on a guess would cost no other session its place or its turn to start. */
  get canGuess(): boolean {
    const { all } = this;
    return all.length < this.#context.capacity * GUESS_SHARE && all.filter(isStarting).length < MAX_STARTING;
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
    const pressed = free + freely.length <= 0 && lastResort.length > 0 && (await anyUnplaced(db));
    const idle = [...freely, ...(pressed ? lastResort : [])].map(({ signals }) => signals);
    const held = staying.map(({ assignment: { tenant }, load }) => ({ tenant, load }));
    const { count, except } = intake(held, { capacity, evictable: idle.length, maxStarting: MAX_STARTING });
    this.short = true;
    if (count === 0) return;

    const ignoreGroups = except.length > 0 ? except : null;
    const jobs = await db.boss.fetch<HoldJob>(HOLD_QUEUE, { batchSize: count, ignoreGroups });
    for (const signals of idle.slice(0, Math.max(0, jobs.length - free))) signals.leaveWithin(EVICTION_MS);
    for (const job of jobs) this.#start(job);
    this.short = except.length > 0 || jobs.length === count;
    if (jobs.length === count) roomMade();
  }

  async heartbeat(): Promise<void> {
    const { jobs } = this;
    if (jobs.length === 0) return;
    const { affected } = (await this.#context.db.boss.touch(HOLD_QUEUE, jobs)) as { affected?: number };
    // Some were taken over. Each runner finds out whether it is one of them at its next look.
    if (affected !== jobs.length) for (const { signals } of this.all) signals.inboxChanged();
  }

  /** Gives running turns `ms` to end, then hands them over. */
  async drain(ms: number): Promise<void> {
    for (const { sessionJob } of this.#held.values()) sessionJob.leaveWithin(ms);
    await Promise.all([...this.#held.values()].map(({ done }) => done));
  }

  #start(job: Job<HoldJob>): void {
    const key = job.data.team ?? job.data.session;
    // A job can come back to a worker that still has the session. The two must not share its folders.
    const earlier = this.#held.get(key);
    earlier?.sessionJob.leaveWithin(0);
    const sessionJob = new SessionJob(this.#context, job);
    const done = Promise.resolve(earlier?.done)
      .then(() => sessionJob.run())
      .finally(() => this.#held.get(key)?.sessionJob === sessionJob && this.#held.delete(key));
    this.#held.set(key, { sessionJob, done });
  }
}
