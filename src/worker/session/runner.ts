import { setTimeout as sleep } from "node:timers/promises";
import { isOutage } from "../../db/outage.ts";
import { realNow } from "../../db/real-time.ts";
import type { Turn } from "../../db/tables/sessions.ts";
import { admit } from "../../sessions/dispatch/admit.ts";
import { Lease, LeaseLost } from "../../sessions/dispatch/lease.ts";
import { endTurn } from "../../sessions/state/end-turn.ts";
import { failure } from "../../sessions/state/ending.ts";
import { phaseOf } from "../../sessions/state/phase.ts";
import { inboxTopic } from "../../sessions/topics.ts";
import type { SyncedFolder } from "../../workspace/synced-folder.ts";
import { AgentLoader } from "../agent/agent-loader.ts";
import type { WorkerContext } from "../context.ts";
import { faultReporter } from "../faults.ts";
import type { Idle } from "../pool/eviction.ts";
import { anotherWorkerHas } from "../pool/fleet.ts";
import type { Load } from "../pool/intake.ts";
import { TurnRun } from "../turn/turn-run.ts";
import { agentLabel } from "../turn/turn-watch.ts";
import type { Halt } from "../turn/work.ts";
import { BackgroundCalls } from "./background-calls.ts";
import type { HeldSession } from "./held-session.ts";
import { type Action, nextAction } from "./next-action.ts";
import { abandon, haltOf, recordHalt } from "./outcome.ts";
import { prepareTurn, startAhead } from "./prepare.ts";
import { ProcessKeeper } from "./process-keeper.ts";
import { patienceOf, RunnerSignals } from "./signals.ts";

const RETRY_MS = 500;
/** Faults in a row that are no outage of the database, after which a turn is ended without being tidied up. */
const MAX_FAULTS = 5;
const UNRECORDED = failure("The turn was given up, as it could not be recorded. The server's log has the cause.");
/** How long a process that was started on a guess waits for its first message. */
const AHEAD_MS = 60_000;
/** A session that was just taken is about to start a process. After this long, it is waiting on something else. */
const ARRIVAL_MS = 250;

export interface Assignment {
  tenant: string;
  session: string;
  /** Whether to start a process even if there is no work yet. */
  ahead?: boolean | undefined;
  /** Opens its team's folder. */
  shared?: (() => Promise<SyncedFolder>) | undefined;
}

/** Holds one session: takes it, does what there is to do, and lets go when it has sat idle. */
export class SessionRunner {
  readonly assignment: Assignment;
  readonly signals = new RunnerSignals();
  readonly #context: WorkerContext;
  #held: HeldSession | undefined;
  /** The last turn that any process may have worked on. */
  #attempted: string | undefined;
  #hasRun = false;
  #arrival: NodeJS.Timeout | undefined;

  constructor(context: WorkerContext, assignment: Assignment) {
    const { tenant, session } = assignment;
    const log = context.log.child({ tenant, session });
    this.#context = { ...context, log, fault: faultReporter({ ...context, log }) };
    this.assignment = assignment;
    this.#arrival = setTimeout(() => {
      this.#arrival = undefined;
      context.roomMade();
    }, ARRIVAL_MS).unref();
  }

  get load(): Load {
    if (this.#context.starts.has(this.assignment.session)) return "starting";
    if (this.#held?.keeper.process) return "live";
    return this.#arrival ? "starting" : "stalled";
  }

  /** Undefined while it has work, when it cannot be put to sleep to make room. */
  get idle(): Idle | undefined {
    const [{ idleSince }, session] = [this.signals, this.#held?.lease.session];
    if (idleSince === undefined || !session || this.#held?.background.busy) return undefined;
    const keepsProcess = this.#hasRun && session.lifecycle === "long-running";
    return { tenant: session.tenant_id, user: session.user_id, idleSince, keepsProcess };
  }

  /** Never rejects. "passed": the session is left to a worker that has its agent. "failed": it could not be let go. */
  async hold(): Promise<"released" | "passed" | "failed"> {
    const [context, signals] = [this.#context, this.signals];
    const { tenant, session, ahead, shared } = this.assignment;
    const stopListening = context.db.listen(inboxTopic(session), (notice) =>
      this.#held?.lease.hear(notice) ? signals.raise() : signals.inboxChanged(),
    );
    try {
      const lease = await Lease.take(context.db, tenant, session, context.id);
      if (!lease) return "released";
      const { agent, agent_id, turn } = lease.session;
      const lacksAgent = agent.overrides && !context.catalog.agents.has(agent_id);
      if (lacksAgent && (await anotherWorkerHas(context.db.queries, agent_id))) {
        await lease.release(() => ({ later: true }));
        return "passed";
      }
      const [loader, keeper] = [new AgentLoader(context, lease), new ProcessKeeper(context, lease, shared)];
      const background = new BackgroundCalls(context, lease, signals);
      this.#held = { context, lease, signals, loader, keeper, background };
      lease.onRead = background.look;
      background.look(lease.session);
      this.#attempted = turn?.id;
      // With a message waiting, its turn opens first, so that a start that kills the worker counts as a crash.
      if (ahead && phaseOf(lease.session) === "idle") await startAhead(this.#held);
      await this.#loop(this.#held);
      return "released";
    } catch (error) {
      if (error instanceof LeaseLost) return "released";
      context.log.error({ err: error }, "could not hold the session");
      return "failed";
    } finally {
      stopListening();
      await this.#held?.background.close();
      await this.#held?.keeper.close();
      await this.#held?.loader.close();
    }
  }

  /** Next action, run it, record the outcome, until the session is released. */
  async #loop(held: HeldSession): Promise<void> {
    const { lease, keeper, signals, context } = held;
    for (let faults = 0; ; ) {
      try {
        if (faults === MAX_FAULTS)
          await lease.write((tx, session) => endTurn(tx, context.db.boss, session, UNRECORDED));
        const runner = { leaving: signals.leaveBy !== undefined, hasProcess: keeper.process !== undefined };
        const action = nextAction(await lease.latest(), runner);
        if (!(await this.#perform(held, action)) && (await this.#release(held))) return;
        faults = 0;
      } catch (error) {
        const outage = isOutage(error);
        if (!outage) faults++;
        if (
          error instanceof LeaseLost ||
          faults > MAX_FAULTS ||
          realNow() > (signals.leaveBy ?? Number.POSITIVE_INFINITY)
        )
          throw error;
        context.log.warn({ err: error }, "could not write to the session; trying again");
        // It may now be ahead of what was recorded.
        await keeper.stop();
        await sleep(RETRY_MS);
      }
    }
  }

  /** False if it is time to let go. */
  async #perform(held: HeldSession, action: Action): Promise<boolean> {
    const { lease, signals } = held;
    if (action.do === "release") return false;
    if (action.do === "linger") return this.#linger(held);
    signals.idleSince = undefined;
    if (action.do === "admit") return admit(lease, this.#context.db.boss);
    if (action.do === "run") await this.#run(held, action.turn);
    else await abandon(held, action.turn, action.ending);
    return true;
  }

  async #run(held: HeldSession, turn: Turn): Promise<void> {
    const { context, lease, signals } = held;
    const fresh = turn.id !== this.#attempted;
    this.#attempted = turn.id;
    let since = realNow();
    const attempt = async (): Promise<Halt> => {
      const ready = await prepareTurn(held, turn, fresh);
      if (!ready) return { why: "stopped" };
      this.#hasRun = true;
      since = realNow() - ready.work.ranMs;
      return new TurnRun(context, lease, ready.process, signals, ready.work).untilHalt();
    };
    const halt = await attempt().catch((cause: unknown) => haltOf(held, turn, cause));
    await recordHalt(held, turn, halt);

    if ("ending" in halt) {
      const [stop, ms] = [halt.ending.stop.type, realNow() - since];
      context.metrics.turn.observe({ agent: agentLabel(lease.session), stop }, ms / 1000);
      context.log.info({ stop, ms }, "turn ended");
    } else if (halt.why === "crashed") {
      context.log.warn({ err: halt.cause }, "the turn lost its process");
      await sleep(turn.crashes * RETRY_MS);
    }
  }

  /** True if there may be a follow-up, false when it is time to sleep. */
  async #linger({ lease, keeper, signals, context }: HeldSession): Promise<boolean> {
    signals.idleSince ??= realNow();
    context.roomMade();
    const agent = keeper.process?.agent;
    const patience = this.#hasRun ? patienceOf(lease.session, agent) : Math.min(AHEAD_MS, agent?.sleepAfterMs ?? 0);
    const sleepAt = signals.idleSince + patience;
    while (realNow() < sleepAt && !signals.leaveBy) {
      const changed = await signals.wait(sleepAt);
      const { session } = await (changed ? lease.read() : lease.latest());
      if (changed || session.turn) return true;
    }
    return false;
  }

  /** False if something came in while the last process's files were being stored or a call ran, which both take the lease. */
  async #release({ lease, keeper, signals, background }: HeldSession): Promise<boolean> {
    void keeper.close().then(signals.raise);
    // Read at each use, since a drain brings forward the time that a reload has set.
    const deadline = (): number => (!keeper.busy && signals.leaveBy) || Number.POSITIVE_INFINITY;
    while ((keeper.busy || background.busy) && realNow() < deadline()) {
      const changed = await signals.wait(deadline());
      if (signals.leaveBy) continue;
      const { session } = await (changed ? lease.read() : lease.latest());
      if (changed || (session.turn && session.turn.id !== this.#attempted)) return false;
    }
    if (signals.leaveBy) await background.close();
    // A turn that was opened for this runner just as it left has nothing to be handed over.
    await lease.release(({ turn }) => ({ leaving: signals.leaveBy !== undefined && turn?.id === this.#attempted }));
    return true;
  }
}
