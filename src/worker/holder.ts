import { setTimeout as sleep } from "node:timers/promises";
import { fromKysely, type Job } from "pg-boss";
import type { Logger } from "pino";
import type { Tx } from "../db/database.ts";
import { notify } from "../db/notices.ts";
import { closeCalls } from "../gate/close-calls.ts";
import { HOLD_QUEUE, type HoldJob, sendHoldJob } from "../sessions/hold-jobs.ts";
import { isInterrupt, readInbox } from "../sessions/inbox.ts";
import { Lease, LeaseLost } from "../sessions/lease.ts";
import type { Session } from "../sessions/session.ts";
import { inboxTopic, SLOTS_TOPIC } from "../sessions/topics.ts";
import { endTurn, rescheduleTurn } from "../sessions/turns.ts";
import { isParked } from "../sessions/waiting.ts";
import { Attention } from "./attention.ts";
import type { WorkerContext } from "./context.ts";
import { LiveProcess } from "./live-process.ts";
import { abandonTurn } from "./recovery.ts";
import { promptOf, takeUp, type Work } from "./take-up.ts";
import { type Halt, TurnRun } from "./turn-run.ts";

const RETRY_MS = 500;

/** Holds one session for as long as its job lasts: takes it, runs its turns, and lets go when it has sat idle. */
export class Holder {
  readonly job: Job<HoldJob>;
  readonly attention = new Attention();
  readonly #context: WorkerContext;
  readonly #log: Logger;
  #process: LiveProcess | undefined;

  /** Whether it has yet to get a process going, which is what takes a worker's processors. */
  get starting(): boolean {
    return !this.#process?.ready;
  }

  constructor(context: WorkerContext, job: Job<HoldJob>) {
    this.#context = context;
    this.job = job;
    this.#log = context.log.child({ tenant: job.data.tenant, session: job.data.session });
  }

  /** Never rejects. If it cannot let go in good order, its job's heartbeat lapses and the session is taken over. */
  async hold(): Promise<void> {
    const { db, id } = this.#context;
    const { tenant, session } = this.job.data;
    const stopListening = db.listen(inboxTopic(session), this.attention.inboxChanged);
    try {
      const lease = await Lease.take(db, tenant, session, id);
      if (!lease) throw new LeaseLost();
      while (!(await this.#advance(lease).catch((error: unknown) => this.#pause(error))));
    } catch (error) {
      if (!(error instanceof LeaseLost)) this.#log.error({ err: error }, "could not hold the session");
      // If the job has passed to another worker, this attempt is stale and pg-boss leaves it alone.
      else await db.boss.complete(HOLD_QUEUE, this.job).catch(() => {});
    } finally {
      stopListening();
      await this.#process?.stop();
    }
  }

  /** Does the next thing there is to do. True once the session is released. */
  async #advance(lease: Lease): Promise<boolean> {
    if (this.attention.leaveBy) return this.#release(lease);
    const { agents, audit } = this.#context;
    const agent = agents.get(lease.session.agent_id);
    const next = await lease.write((tx, session) =>
      takeUp({ tx, audit }, session, agent, this.#process?.alive === true),
    );
    if (next.do === "sleep") return this.#release(lease);
    if (next.do === "wait") return (await this.#linger(agent?.sleepAfterMs ?? 0)) ? false : this.#release(lease);

    this.attention.idleSince = undefined;
    if (next.do === "run") await this.#run(lease, next.work);
    else {
      await this.#process?.stop();
      await lease.write((tx, session) => abandonTurn({ tx, audit }, session, next.turn, next.prompt, next.ending));
    }
    return false;
  }

  async #run(lease: Lease, work: Work): Promise<void> {
    const halt = await this.#attempt(lease, work).catch((cause: unknown): Halt => ({ why: "crashed", cause }));
    if (halt.why === "ended") {
      return lease.insist(async (tx, session) => {
        if (!session.turn) return;
        await closeCalls({ tx, audit: this.#context.audit }, session.id, work.turn.id, "ends");
        await endTurn(tx, session, halt.ending);
      });
    }
    await this.#process?.stop();
    if (halt.why === "stopped") return;
    if (halt.why === "failed") {
      const { audit } = this.#context;
      return lease.write(async (tx, session) =>
        abandonTurn({ tx, audit }, session, work.turn, await promptOf(tx, session.id, work.turn), halt.ending),
      );
    }
    await lease.write((tx, session) => rescheduleTurn(tx, session, "crash"));
    this.#log.warn({ err: halt.cause }, "the turn lost its process");
    await sleep(work.turn.crashes * RETRY_MS);
  }

  async #attempt(lease: Lease, work: Work): Promise<Halt> {
    if (work.transcript || !this.#process) {
      await this.#process?.stop();
      this.#process = await LiveProcess.start(this.#context, lease, work.agent, work.transcript ?? []);
    }
    return new TurnRun({ ...this.#context, log: this.#log }, lease, this.#process, this.attention, work).untilHalt();
  }

  /** Keeps the idle process for a follow-up. True if there may be one, false when it is time to sleep. */
  async #linger(sleepAfterMs: number): Promise<boolean> {
    this.attention.idleSince ??= Date.now();
    this.#context.roomMade();
    const sleepAt = this.attention.idleSince + sleepAfterMs;
    while (Date.now() < sleepAt && !this.attention.leaveBy) if (await this.attention.wait(sleepAt)) return true;
    return false;
  }

  async #release(lease: Lease): Promise<true> {
    await this.#process?.stop();
    await lease.write((tx, session) => this.#letGo(tx, session));
    return true;
  }

  /** Whatever came in since the last look gets a new job, under the same lock that storing an event takes. */
  async #letGo(tx: Tx, session: Session): Promise<void> {
    const { boss } = this.#context.db;
    const inbox = session.archived_at ? [] : await readInbox(tx, session.id);
    const hasWork = session.turn ? !isParked(session) : inbox.length > 0;
    const due = hasWork && (!session.queued_at || inbox.some(isInterrupt));
    // A slot may have come free while this session still counted as held.
    if (session.queued_at) await notify(tx, SLOTS_TOPIC);
    if (due && this.attention.leaveBy) await rescheduleTurn(tx, session, "handover");
    await tx.updateTable("sessions").set({ holder: null, due }).where("id", "=", session.id).execute();
    await boss.complete(HOLD_QUEUE, this.job, undefined, { db: fromKysely(tx) });
    if (due) await sendHoldJob(tx, boss, session);
  }

  /** Rides out a database fault. The process goes, since it may now be ahead of what was recorded. */
  async #pause(error: unknown): Promise<false> {
    if (error instanceof LeaseLost || Date.now() > (this.attention.leaveBy ?? Number.POSITIVE_INFINITY)) throw error;
    this.#log.warn({ err: error }, "could not write to the session; trying again");
    await this.#process?.stop();
    await sleep(RETRY_MS);
    return false;
  }
}
