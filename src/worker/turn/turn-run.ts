import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { isOutage } from "../../db/outage.ts";
import { realNow } from "../../db/real-time.ts";
import type { CallResult } from "../../db/tables/calls.ts";
import type { Wait } from "../../db/tables/threads.ts";
import { type Answer, errorAnswer, refusal } from "../../egress/answer.ts";
import type { ProviderFailure } from "../../egress/failure.ts";
import type { ModelRequest } from "../../egress/model-proxy.ts";
import type { CallRequest, CliOpinion, Denial, Pass } from "../../gate/call-request.ts";
import { Gate } from "../../gate/gate.ts";
import { RETRIES_IF_APPROVED } from "../../gate/judge.ts";
import type { HeldTask } from "../../gate/phases.ts";
import { barsRedirect } from "../../gate/policy/web-limits.ts";
import type { Report } from "../../harness/host.ts";
import { admit } from "../../sessions/dispatch/admit.ts";
import { type Lease, LeaseLost } from "../../sessions/dispatch/lease.ts";
import type { EventBody } from "../../sessions/log/events.ts";
import { isInterrupt } from "../../sessions/log/inbox.ts";
import { callsOf } from "../../sessions/log/journal.ts";
import { phaseOf, turnMs } from "../../sessions/state/phase.ts";
import { keyringOf } from "../agent/keyring.ts";
import type { WorkerContext } from "../context.ts";
import { holdSearch } from "../model/hold-search.ts";
import { ModelTraffic } from "../model/model-traffic.ts";
import { onPreviewsWanted, previewSender } from "../model/previews.ts";
import type { SessionProcess, TurnHost } from "../process/session-process.ts";
import { GRACE_MS } from "../session/retries.ts";
import { patienceOf, type RunnerSignals } from "../session/signals.ts";
import { type Cap, capHit } from "./caps.ts";
import { endingOf } from "./ending.ts";
import { KEEPS_PROCESS_MS, providerDelay } from "./provider-delay.ts";
import { heldTaskRecorder, recordWait } from "./record-wait.ts";
import { type ProcessError, reportTaker } from "./reports.ts";
import { stopSubagents } from "./stop-subagents.ts";
import { TurnWatch } from "./turn-watch.ts";
import type { Halt, Work } from "./work.ts";

/** The CLI would time out a model request that is held for long. */
const BUDGET_WAIT_MS = 60_000;
const STOPPED: Denial = { deny: "The process was stopped." };

/** One process's share of one turn: joins it to the gate and the model, and watches for a reason to stop. */
export class TurnRun implements TurnHost {
  readonly report: (report: Report) => void;
  readonly #context: WorkerContext;
  readonly #lease: Lease;
  readonly #process: SessionProcess;
  readonly #signals: RunnerSignals;
  readonly #work: Work;
  readonly #gate: Gate;
  readonly #traffic: ModelTraffic;
  readonly #spans: TurnWatch;
  readonly #tools = new AbortController();
  #halt: Halt | undefined;
  #interruptedAt: number | undefined;
  #toldProcess = false;
  /** When the turn's running time will be up, unless it waits before then. */
  #timeUpAt: number;
  /** What clients were last told the turn waits on. */
  #announced = "";
  readonly #recordHeld: (held: readonly HeldTask[]) => Promise<void>;
  readonly #stopSubagents: () => Promise<void>;

  constructor(context: WorkerContext, lease: Lease, process: SessionProcess, signals: RunnerSignals, work: Work) {
    this.#context = context;
    this.#lease = lease;
    this.#process = process;
    this.#signals = signals;
    this.#work = work;
    this.#recordHeld = heldTaskRecorder(lease);
    this.#timeUpAt = realNow() + process.agent.caps.turn - work.ranMs;
    this.#spans = new TurnWatch(context, lease.session, process.agent, work.turn, work.sentAt);
    this.#traffic = new ModelTraffic({
      watch: this.#spans,
      ...context,
      queries: context.db.queries,
      prices: context.catalog.prices,
      lease,
      work,
      conversation: process.conversation,
      changed: signals.raise,
      preview: previewSender(context, lease),
      interrupted: () => this.#interruptedAt !== undefined,
      fail: this.#crash,
      tools: this.#tools.signal,
    });
    this.#gate = new Gate({
      ...context,
      turn: work.turn,
      keyring: keyringOf(context, lease.session, work.turn.sender.user),
      agent: process.agent,
      queries: context.db.queries,
      roots: process.roots,
      changed: signals.raise,
      lease,
      signal: this.#tools.signal,
      signalOf: (task) => this.#traffic.subagents.signalOf(task),
      journalled: ({ toolUseId, task }) => this.#traffic.open.journalled(toolUseId, task?.thread),
      stopped: () => this.#halt !== undefined,
      inexact: (toolUseId) => this.#traffic.inexact(toolUseId),
    });
    this.#stopSubagents = () => stopSubagents(this.#traffic.subagents, process, context.log);
    this.report = reportTaker({
      traffic: this.#traffic,
      gate: this.#gate,
      spans: this.#spans,
      stopSubagents: this.#stopSubagents,
      publish: (body) => this.#publish(body),
      ended: (error) => this.#processEnded(error),
      gateFailed: this.#gateFailed,
      crash: this.#crash,
    });
  }

  /** Never rejects. When it resolves, everything that the process did has been recorded, or never will be. */
  async untilHalt(): Promise<Halt> {
    const stopListening = onPreviewsWanted(this.#context, this.#lease, () => this.#traffic.previewAgain());
    this.#process.serve(this);
    if (this.#process.alive) this.#process.send(this.#work.prompt);
    else this.#crash(new Error("The process was gone when the turn began."));

    while (!this.#halt) {
      await this.#watch(this.#stopAt());
      if (this.#halt) break;
      await this.#announceWait();
      if (realNow() >= this.#timeUpAt) this.hitCap("turn");
      else if (realNow() >= this.#stopAt()) this.#end({ why: "stopped" });
      else if (this.#interruptedAt) this.#interruptProcess();
    }
    stopListening();
    this.#signals.idleSince = undefined;
    if (this.#halt.why === "ended") await this.#saveFiles();
    await this.#traffic.close();
    // Tools outlive their process, and a real result is better than an unknown one.
    const giveUpAt = (): number => this.#stopAt() + (this.#interruptedAt ? 0 : GRACE_MS);
    while (this.#gate.phases.runningHere && realNow() < giveUpAt()) await this.#watch(giveUpAt());
    this.#tools.abort();
    const halt = await this.#lease.inOrder(async () => this.#halt as Halt);
    this.#spans.end(halt.why === "crashed" ? "crash" : "ending" in halt ? halt.ending.error?.type : undefined);
    return halt;
  }

  async model(request: ModelRequest): Promise<Answer> {
    // Left unanswered, since the process is about to be interrupted and would store a refusal as an error.
    if (this.#interruptedAt) return once(request.gone, "abort").then(() => refusal("The turn is over."));
    const held = request.searches
      ? holdSearch(request, this.#process.agent, this.#gate.phases.running("web_search"))
      : request;
    if (typeof held === "string") return refusal(held);
    const { answer, failure: cause } = await this.#traffic.handle(held);
    return (cause && request.kind !== "count" && (await this.#sitOut(cause, request))) || answer;
  }

  barsHost(host: string, port: number): boolean {
    return barsRedirect(this.#process.agent, this.#gate.phases.running("web_fetch"), host, port);
  }

  hitCap(cap: Cap): void {
    this.#end({ why: "failed", ending: capHit(cap, this.#process.agent.caps) });
  }

  /** A fault is no verdict. A call that may hold an approval, or that met an outage, is left to the next process. */
  async judge(call: CallRequest): Promise<Denial | Pass> {
    this.#spans.callBegins(call);
    try {
      return await this.#gate.judge(this.#traffic.subagents.withTask(call));
    } catch (error) {
      this.#context.fault("gate", error);
      const replay = this.#traffic.subagents.replayOf(call) ?? this.#work.replay;
      const replayed = replay && callsOf(replay).includes(call.toolUseId);
      const mayRetry = replayed && this.#work.turn.crashes < RETRIES_IF_APPROVED;
      if (!mayRetry && !isOutage(error) && !(error instanceof LeaseLost)) throw error;
      this.#crash(error);
      return STOPPED;
    }
  }

  /** A fault here must not cost an approval, so the call is left to the next process rather than denied. */
  async admit(toolUseId: string, opinion: CliOpinion): Promise<Denial | Pass> {
    const answer = await this.#gate.admit(toolUseId, opinion).catch(this.#gateFailed);
    const { phases } = this.#gate;
    if (phases.runningInProcess) this.#process.builtinStarts(() => phases.isRunning("bash"));
    if (answer && answer !== "replay") return answer;
    this.#end({ why: "stopped" });
    return STOPPED;
  }

  /** If the ledger could not be written, the process is stopped before it can pass a wrong account to the model. */
  run(toolUseId: string): Promise<CallResult> {
    const result = this.#gate.run(toolUseId);
    result.catch(this.#gateFailed);
    return result;
  }

  #processEnded(error: ProcessError): void {
    this.#end({
      why: "ended",
      ending: endingOf(this.#work, this.#traffic, this.#interruptedAt ? undefined : error),
      interrupted: this.#interruptedAt !== undefined,
      settled: this.#work.sentAt !== undefined && !this.#interruptedAt && this.#gate.settled,
      agent: this.#process.agent,
    });
  }

  /** Deals with a long `retry-after`, and gives what the process is then told. Undefined if there is none. */
  async #sitOut(cause: ProviderFailure, { gone }: ModelRequest): Promise<Answer | undefined> {
    const delay = providerDelay(cause, this.#traffic.stepped ? 0 : (this.#work.turn.delays ?? 0));
    if (!delay || this.#interruptedAt) return undefined;
    if (typeof delay === "string") {
      this.#traffic.last = { failure: { ...cause, message: delay } };
      return errorAnswer(429, delay);
    }
    // A shell's state or a subagent's work goes with the process. The CLI asks again, and counts its own retries.
    const patience = Math.max(KEEPS_PROCESS_MS, patienceOf(this.#lease.session, this.#process.agent));
    if (delay.ms <= patience || this.#gate.phases.runningInProcess)
      this.#publish({ type: "session.error", error: delay.error });
    else this.#end({ why: "delayed", delay });
    await sleep(delay.ms, undefined, { signal: gone }).catch(() => {});
    return errorAnswer(503, cause.message);
  }

  /** An interrupt does not wait for a file store that hangs. */
  async #saveFiles(): Promise<void> {
    let outcome: { error?: unknown } | undefined;
    void this.#process
      .turnEnds()
      .then(
        () => ({}),
        (error: unknown) => this.#context.fault("checkpoint", error) ?? { error },
      )
      .then((settled) => {
        outcome = settled;
        this.#signals.raise();
      });
    const giveUpAt = (): number => (this.#interruptedAt ?? Number.POSITIVE_INFINITY) + GRACE_MS;
    while (!outcome && realNow() < giveUpAt()) await this.#watch(giveUpAt());
    if (outcome?.error) this.#crash(outcome.error);
  }

  /** When the process is to be killed, whatever it is doing. */
  #stopAt(): number {
    const never = Number.POSITIVE_INFINITY;
    const { leaveBy, idleSince } = this.#signals;
    const patience = Math.min(
      patienceOf(this.#lease.session, this.#process.agent),
      this.#traffic.stalled ? BUDGET_WAIT_MS : never,
    );
    const parkAt = idleSince ? idleSince + (leaveBy ? 0 : patience) : never;
    return Math.min(leaveBy ?? never, parkAt, this.#timeUpAt, (this.#interruptedAt ?? never) + GRACE_MS);
  }

  /** Has the session go idle once nothing but people or a budget holds up the turn. */
  async #announceWait(): Promise<void> {
    const { waitingOn: event_ids, heldTasks, working } = this.#gate.phases;
    await this.#recordHeld(heldTasks).catch(this.#crash);
    const stalled = this.#traffic.stalled && !working;
    const stop: Wait | undefined =
      event_ids.length > 0 ? { type: "requires_action", event_ids } : stalled ? { type: "budget_reached" } : undefined;
    this.#signals.idleSince = stop ? (this.#signals.idleSince ?? realNow()) : undefined;
    if (!stop || JSON.stringify(stop) === this.#announced) return;
    if (!(await recordWait(this.#lease, this.#context.db.boss, stop).catch(this.#crash))) return;
    this.#announced = JSON.stringify(stop);
    this.#timeUpAt = Number.POSITIVE_INFINITY;
  }

  async #watch(deadline: number): Promise<void> {
    if (!(await this.#signals.wait(deadline)) || this.#interruptedAt) return;
    const state = await this.#look().catch(this.#crash);
    if (state === "queued") return this.#end({ why: "stopped" });
    if (state === "interrupted") {
      this.#interruptedAt = realNow();
      this.#tools.abort();
    }
    if (state === "runs") await this.#stopSubagents().catch(this.#crash);
    this.#gate.look(state === "runs");
    if (state === "runs") this.#traffic.look();
  }

  async #look(): Promise<"interrupted" | "waits" | "queued" | "runs"> {
    const { session, inbox } = await this.#lease.read();
    if (session.archived_at || inbox.some(isInterrupt)) return "interrupted";
    if (phaseOf(session) === "waiting") return "waits";
    this.#announced = "";
    this.#timeUpAt = realNow() + this.#process.agent.caps.turn - turnMs(session);
    return session.slot || (await admit(this.#lease, this.#context.db.boss)) ? "runs" : "queued";
  }

  /** The CLI would tell the model that a running call was rejected. So ours are waited for, and its own are killed. */
  #interruptProcess(): void {
    const { busy, runningInProcess } = this.#gate.phases;
    if (runningInProcess) this.#end({ why: "stopped" });
    if (busy || this.#toldProcess) return;
    this.#toldProcess = true;
    this.#process.interrupt().catch(() => this.#end({ why: "stopped" }));
  }

  #publish(body: EventBody): void {
    this.#lease.publish([{ body }]).catch(this.#crash);
  }

  readonly #gateFailed = (error: unknown): undefined => {
    this.#context.fault("gate", error);
    this.#crash(error);
  };

  readonly #crash = (cause: unknown): undefined => {
    if (cause instanceof LeaseLost) this.#signals.leaveWithin(0);
    // A turn whose last step could not be recorded has not ended after all.
    if (this.#halt?.why === "ended") this.#halt = undefined;
    this.#end({ why: "crashed", cause });
  };

  #end(halt: Halt): void {
    if (this.#halt) return;
    this.#halt = halt;
    if (halt.why === "ended") this.#process.serve();
    else void this.#process.stop();
    this.#signals.raise();
  }
}
