import { rename } from "node:fs/promises";
import type { Agent } from "../../agents/agent.ts";
import type { Resource } from "../../db/tables/resources.ts";
import type { TranscriptEntry } from "../../db/tables/transcripts.ts";
import type { ConnectionLog } from "../../egress/connection-log.ts";
import { type CallRequest, canWrite } from "../../gate/call-request.ts";
import type { Root } from "../../gate/policy/path-guard.ts";
import type { Prompt } from "../../harness/repair-transcript.ts";
import type { Cell } from "../../sandbox/cell.ts";
import type { Gauge } from "../../sandbox/gauge.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import { Overflow } from "../../workspace/scan.ts";
import type { WorkerContext } from "../context.ts";
import { Conversation } from "../model/conversation.ts";
import type { Cap } from "../turn/caps.ts";
import { auditConnections } from "./audit-connections.ts";
import { Launch, type LaunchPlan, NO_TURN, type SessionHost } from "./launch.ts";
import { mirror } from "./mirror.ts";
import { SessionFiles } from "./session-files.ts";
import type { ProcessStart, SessionProcess, TurnHost } from "./session-process.ts";
import { Watchdog } from "./watchdog.ts";

/** A session's CLI process with its environment and files, from start to stop. */
export class LiveProcess implements SessionProcess {
  roots: Root[] = [];
  readonly agent: Agent;
  readonly conversation: Conversation;
  readonly #context: WorkerContext;
  readonly #lease: Lease;
  readonly #connections: ConnectionLog;
  readonly #watchdog = new Watchdog(() =>
    this.#check(() => this.#files.measure()).then(
      ({ busy }) => busy,
      (error: unknown) => (this.alive && this.#context.fault("measure_process", error)) ?? true,
    ),
  );
  #stopped: Promise<void> | undefined;
  #launch: Launch | undefined;
  #files!: SessionFiles;
  /** Whether its files may have changed since they were restored. */
  #touched = false;
  /** Whether a command has left something running. */
  #busy = false;

  private constructor(context: WorkerContext, lease: Lease, { agent, transcript }: ProcessStart) {
    this.agent = agent;
    this.conversation = new Conversation(context.db.queries, context.catalog, lease.session, transcript.length === 0);
    this.#context = context;
    this.#lease = lease;
    this.#connections = auditConnections(context, lease);
  }

  static async start(context: WorkerContext, lease: Lease, start: ProcessStart): Promise<LiveProcess> {
    const live = new LiveProcess(context, lease, start);
    try {
      await live.#start(start);
    } catch (error) {
      await live.stop();
      throw error;
    }
    return live;
  }

  get alive(): boolean {
    return !this.#stopped;
  }

  get #cell(): Cell {
    return (this.#launch as Launch).environment.cell;
  }

  serve(turn: TurnHost = NO_TURN): void {
    if (this.#launch && this.alive) this.#launch.turn = turn;
  }

  send(prompt: Prompt): void {
    this.#launch?.cli.send(prompt);
  }

  async interrupt(): Promise<void> {
    await this.#launch?.cli.interrupt();
  }

  async stopSubagent(agentId: string): Promise<void> {
    await this.#launch?.cli.stopSubagent(agentId);
  }

  builtinStarts(commandRuns: () => boolean): void {
    this.#touched = true;
    if (commandRuns()) this.#watchdog.watch(commandRuns);
  }

  refresh(resources: readonly Resource[]): Promise<void> {
    return this.#files.refresh(resources);
  }

  async turnEnds(): Promise<void> {
    if (this.#busy) await this.#check(() => this.#files.checkpoint());
  }

  async memory(): Promise<number> {
    return (await this.#cell.gauge()).memory;
  }

  stop(): Promise<void> {
    this.serve();
    this.#watchdog.stop();
    this.#stopped ??= (async () => {
      const flushed = this.#lease.flush().catch((error: unknown) => this.#context.fault("close_process", error));
      await Promise.all([flushed, this.#launch?.stop()]);
      await this.#connections.close();
      await this.#settleFiles().catch((error: unknown) => this.#context.fault("checkpoint", error));
    })();
    return this.#stopped;
  }

  async #start({ agent, provisions, transcript, shared, unwanted }: ProcessStart): Promise<void> {
    const { session } = this.#lease;
    const home = this.#context.local.of(session.id);
    const host: SessionHost = {
      prompt: agent.system ?? "",
      network: (attempt) => this.#connections.record(attempt),
      ran: (call) => this.#ran(call).then(() => this.#files.takeNote()),
      store: (subpath, entries) => this.#store(subpath, entries),
      lost: (cause) => void this.#lose(cause),
    };
    const { trimmed, transcript_id: transcriptId } = session;
    this.#launch =
      trimmed && transcript.length === 0
        ? this.#context.takeSpare({ agent, provisions }, session.tenant_id)
        : undefined;
    this.#launch?.bind(host);
    if (this.#launch) await this.#moveIn(this.#launch.plan, home);
    this.#files = await SessionFiles.restore(this.#context, this.#lease, agent, shared);
    const plan = { agent, provisions, trimmed, transcript, transcriptId, home, shared: shared?.path };
    this.#launch ??= await this.#launchInTurn(plan, host, unwanted);
    this.roots = this.#launch.environment.rootsAt(home);
  }

  async #launchInTurn(plan: LaunchPlan, host: SessionHost, unwanted: AbortSignal): Promise<Launch> {
    const { starts, roomMade } = this.#context;
    const leave = await starts.enter(this.#lease.session.tenant_id, this.#lease.session.id);
    try {
      unwanted.throwIfAborted();
      const launch = await Launch.start(this.#context, plan, host);
      void launch.cli.started().then(leave).then(roomMade);
      return launch;
    } catch (error) {
      leave();
      throw error;
    }
  }

  /** Makes a spare's folder and transcript the session's. */
  async #moveIn({ home: from, transcriptId: transcript_id }: LaunchPlan, home: string): Promise<void> {
    const { session } = this.#lease;
    await Promise.all([
      this.#context.local.discard(home).then(() => rename(from, home)),
      this.#lease.commit(() => ({ set: { transcript_id } })),
    ]);
    session.transcript_id = transcript_id;
  }

  /** Neither the ledger nor the model hears that a call has finished unless its checkpoint is stored. */
  async #ran(call: CallRequest): Promise<void> {
    if (!canWrite(call) || !this.alive) return;
    await this.#check(() => this.#files.checkpoint()).catch((error: Error) => {
      this.#context.fault("checkpoint", error);
      return this.#lose(`A checkpoint failed: ${error.message}`);
    });
  }

  /** Stops the process if it has hit a cap. `files` looks at its files, and throws an `Overflow` if they have. */
  async #check(files: () => Promise<void>): Promise<Gauge> {
    const gauge = await this.#cell.gauge();
    this.#busy = gauge.busy;
    const overflow = (error: unknown): Cap => {
      if (error instanceof Overflow) return error.cap;
      throw error;
    };
    const cap = gauge.hit ?? (await files().catch(overflow));
    if (cap) {
      this.#launch?.turn.hitCap(cap);
      void this.stop();
    }
    return gauge;
  }

  async #lose(cause: string): Promise<void> {
    // The kernel may have killed it for a cap.
    if (this.alive)
      await this.#check(async () => {}).catch((error: unknown) => this.#context.fault("measure_process", error));
    this.#launch?.turn.report({ type: "lost", cause });
    void this.stop();
  }

  async #settleFiles(): Promise<void> {
    if (this.#touched) await this.#files.settle(this.#context.fault);
    // A start that failed may have none.
    await this.#files?.remember();
  }

  async #store(subpath: string | undefined, entries: TranscriptEntry[]): Promise<void> {
    if (!this.alive) return;
    const inTurn = this.#launch?.turn !== NO_TURN;
    const failed = (): void => this.#context.metrics.mirrorFailures.inc();
    await mirror(this.#lease, { subpath, entries, inTurn }, { alive: () => this.alive, failed });
    if (!subpath) this.conversation.summary.mirrored(entries);
  }
}
