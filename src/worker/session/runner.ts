import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Agent } from "../../agents/agent.ts";
import { Refusal } from "../../db/refusal.ts";
import { closeCalls } from "../../gate/ledger/close-calls.ts";
import { withOutput } from "../../gate/ledger/output.ts";
import { loadTranscript } from "../../harness/transcripts.ts";
import { Lease, LeaseLost } from "../../sessions/dispatch/lease.ts";
import { endTurn } from "../../sessions/state/end-turn.ts";
import { failure } from "../../sessions/state/ending.ts";
import { inboxTopic } from "../../sessions/topics.ts";
import type { SyncedFolder } from "../../workspace/synced-folder.ts";
import { AgentLoader } from "../agent/agent-loader.ts";
import type { WorkerContext } from "../context.ts";
import { anotherWorkerHas } from "../pool/fleet.ts";
import { LiveProcess } from "../process/live-process.ts";
import { type Halt, TurnRun } from "../turn/turn-run.ts";
import { agentLabel } from "../turn/turn-watch.ts";
import { nextAction, type Work } from "./next-action.ts";
import { abandonTurn, transcriptKey } from "./recovery.ts";
import { patienceOf, RunnerSignals } from "./signals.ts";

const RETRY_MS = 500;
/** How long a process that was started on a guess waits for its first message. */
const AHEAD_MS = 60_000;
/** Between turns, a long-running process that uses more than this share of its cap on memory is replaced. */
const RECYCLE_SHARE = 0.75;

export interface Assignment {
  tenant: string;
  session: string;
  /** Whether to start a process even if there is no work yet. */
  ahead?: boolean | undefined;
  /** Opens its team's folder. */
  shared?: (() => Promise<SyncedFolder>) | undefined;
}

/** Holds one session: takes it, runs its turns, and lets go when it has sat idle. */
export class SessionRunner {
  readonly assignment: Assignment;
  readonly signals = new RunnerSignals();
  readonly #context: WorkerContext;
  readonly #log: Logger;
  #lease: Lease | undefined;
  #loader!: AgentLoader;
  #process: LiveProcess | undefined;
  #hasRun = false;

  constructor(context: WorkerContext, assignment: Assignment) {
    this.#context = context;
    this.assignment = assignment;
    this.#log = context.log.child({ tenant: assignment.tenant, session: assignment.session });
  }

  /** Whether it has yet to get a process going, which is what takes a worker's processors. */
  get starting(): boolean {
    return !this.#process?.ready;
  }

  /** Whether it can be put to sleep to make room. */
  get dispensable(): boolean {
    return this.signals.idleSince !== undefined && (!this.#hasRun || this.#lease?.session.lifecycle !== "long-running");
  }

  /** Never rejects. "passed": the session is left to a worker that has its agent. "failed": it could not be let go. */
  async hold(): Promise<"released" | "passed" | "failed"> {
    const { db, id, catalog } = this.#context;
    const { tenant, session } = this.assignment;
    const stopListening = db.listen(inboxTopic(session), this.signals.inboxChanged);
    try {
      const lease = await Lease.take(db, tenant, session, id);
      if (!lease) return "released";
      this.#lease = lease;
      this.#loader = new AgentLoader(this.#context, lease);
      const { agent, agent_id } = lease.session;
      if (agent.overrides && !catalog.agents.has(agent_id) && (await anotherWorkerHas(db.queries, agent_id))) {
        await lease.release({ later: true });
        return "passed";
      }
      // If this fails, the turn will try again and say why.
      if (this.assignment.ahead && !lease.session.turn)
        await this.#loader
          .agent()
          .then((agent) => this.#startProcess(lease, agent))
          .catch(() => {});
      while (!(await this.#advance(lease).catch((error: unknown) => this.#pause(error))));
      return "released";
    } catch (error) {
      if (error instanceof LeaseLost) return "released";
      this.#log.error({ err: error }, "could not hold the session");
      return "failed";
    } finally {
      stopListening();
      await this.#process?.stop();
      await this.#loader?.close();
    }
  }

  /** Does the next thing there is to do. True once the session is released. */
  async #advance(lease: Lease): Promise<boolean> {
    if (this.signals.leaveBy) return this.#release(lease);
    const { audit, blobs } = this.#context;
    const next = await lease.write((tx, session) =>
      nextAction({ tx, audit }, this.#context.db.boss, blobs, session, this.#process?.alive === true),
    );
    if (next.do === "sleep") return this.#release(lease);
    if (next.do === "wait") return (await this.#linger(lease)) ? false : this.#release(lease);

    this.signals.idleSince = undefined;
    if (next.do === "run") await this.#run(lease, next.work);
    else {
      await this.#process?.stop();
      await lease.write((tx, session) =>
        abandonTurn({ tx, audit }, this.#context.db.boss, session, next.turn, next.message, next.ending),
      );
    }
    return false;
  }

  async #run(lease: Lease, work: Work): Promise<void> {
    const { audit } = this.#context;
    const began = Date.now();
    const halt = await this.#attempt(lease, work).catch(
      (cause: unknown): Halt =>
        cause instanceof Refusal ? { why: "failed", ending: failure(cause.message) } : { why: "crashed", cause },
    );
    const process = this.#process as LiveProcess;
    if (halt.why !== "ended" || (await isSpent(lease, process))) await this.#process?.stop();
    if (halt.why === "ended") {
      await lease.writeWithRetry(async (tx, session) => {
        if (!session.turn) return;
        await closeCalls({ tx, audit }, session.id, work.turn.id, "ends");
        await endTurn(
          tx,
          this.#context.db.boss,
          session,
          halt.interrupted ? halt.ending : await withOutput(tx, process.agent, session.id, work.turn.id, halt.ending),
        );
      });
    } else if (halt.why === "failed") {
      await lease.write((tx, session) =>
        abandonTurn({ tx, audit }, this.#context.db.boss, session, work.turn, work.message, halt.ending),
      );
    } else if (halt.why === "delayed") {
      await lease.change({ type: "delay", delay: halt.delay });
    }
    if ("ending" in halt) {
      const [stop, ms] = [halt.ending.stop.type, work.ranMs + Date.now() - began];
      this.#context.metrics.turn.observe({ agent: agentLabel(lease.session), stop }, ms / 1000);
      this.#log.info({ stop, ms }, "turn ended");
    } else if (halt.why === "crashed") {
      await lease.change({ type: "crash" });
      this.#log.warn({ err: halt.cause }, "the turn lost its process");
      await sleep(work.turn.crashes * RETRY_MS);
    }
  }

  async #attempt(lease: Lease, work: Work): Promise<Halt> {
    const agent = await this.#loader.agent();
    this.#hasRun = true;
    if (work.sentAt) this.#context.metrics.queueWait.observe(Math.max(0, Date.now() - work.sentAt) / 1000);
    const kept = !work.transcript && this.#process?.agent === agent ? this.#process : undefined;
    await kept?.refresh(work.resources);
    const process = kept ?? (await this.#startProcess(lease, agent, work.transcript));
    return new TurnRun({ ...this.#context, log: this.#log }, lease, process, this.signals, work).untilHalt();
  }

  async #startProcess(lease: Lease, agent: Agent, known?: Work["transcript"]): Promise<LiveProcess> {
    await this.#process?.stop();
    const transcript = known ?? (await loadTranscript(this.#context.db.queries, transcriptKey(lease.session)));
    this.#process = await LiveProcess.start(this.#context, lease, {
      agent,
      transcript,
      shared: await this.assignment.shared?.(),
    });
    return this.#process;
  }

  /** Keeps the idle process for a follow-up. True if there may be one, false when it is time to sleep. */
  async #linger({ session }: Lease): Promise<boolean> {
    this.signals.idleSince ??= Date.now();
    this.#context.roomMade();
    const sleepAt =
      this.signals.idleSince +
      (this.#hasRun
        ? patienceOf(session, this.#process?.agent)
        : Math.min(AHEAD_MS, this.#process?.agent.sleepAfterMs ?? 0));
    while (Date.now() < sleepAt && !this.signals.leaveBy) if (await this.signals.wait(sleepAt)) return true;
    return false;
  }

  async #release(lease: Lease): Promise<true> {
    await this.#process?.stop();
    await lease.release({ leaving: this.signals.leaveBy !== undefined });
    return true;
  }

  /** Rides out a database fault. The process goes, since it may now be ahead of what was recorded. */
  async #pause(error: unknown): Promise<false> {
    if (error instanceof LeaseLost || Date.now() > (this.signals.leaveBy ?? Number.POSITIVE_INFINITY)) throw error;
    this.#log.warn({ err: error }, "could not write to the session; trying again");
    await this.#process?.stop();
    await sleep(RETRY_MS);
    return false;
  }
}

/** Whether a process is to go with the turn that has just ended. */
async function isSpent({ session: { lifecycle } }: Lease, process: LiveProcess): Promise<boolean> {
  if (lifecycle !== "long-running") return lifecycle === "ephemeral";
  return (await process.memory()) > RECYCLE_SHARE * process.agent.caps.memory;
}
