import { rename } from "node:fs/promises";
import type { Agent } from "../../agents/agent.ts";
import type { Resource } from "../../db/tables/sessions.ts";
import type { TranscriptEntry } from "../../db/tables/transcripts.ts";
import { type Answer, refusal } from "../../egress/answer.ts";
import type { ModelRequest } from "../../egress/model-proxy.ts";
import type { Attempt } from "../../egress/network-proxy.ts";
import { type CallRequest, canWrite } from "../../gate/call-request.ts";
import type { Root } from "../../gate/policy/path-guard.ts";
import type { AgentProcess } from "../../harness/agent-process.ts";
import type { Host, Report } from "../../harness/host.ts";
import type { Cell } from "../../sandbox/cell.ts";
import type { Gauge } from "../../sandbox/gauge.ts";
import { type Lease, withRetry } from "../../sessions/dispatch/lease.ts";
import { addEntries } from "../../sessions/log/mirrored-entries.ts";
import { Overflow } from "../../workspace/scan.ts";
import type { SyncedFolder } from "../../workspace/synced-folder.ts";
import type { WorkerContext } from "../context.ts";
import { Conversation } from "../model/conversation.ts";
import type { Cap } from "../turn/caps.ts";
import { Launch, type LaunchPlan, type Link } from "./launch.ts";
import { SessionFiles } from "./session-files.ts";
import { Watchdog } from "./watchdog.ts";

/** What a process can reach only while a turn is open. */
export interface TurnHost extends Omit<Host, "store" | "ran"> {
  model(request: ModelRequest): Promise<Answer>;
  hitCap(cap: Cap): void;
}

const BETWEEN_TURNS: TurnHost = {
  model: async () => refusal("No turn is open."),
  judge: async () => ({ deny: "No turn is open." }),
  admit: async () => ({ deny: "No turn is open." }),
  run: () => Promise.reject(new Error("No turn is open.")),
  report: () => {},
  hitCap: () => {},
};

export interface Start {
  agent: Agent;
  transcript: readonly TranscriptEntry[];
  /** Its team's folder. */
  shared: SyncedFolder | undefined;
}

/** A session's CLI process with its surroundings and files, from start to stop. */
export class LiveProcess {
  /** The folders that the agent's file tools may reach. The first is the workspace. */
  roots: Root[] = [];
  readonly agent: Agent;
  readonly conversation: Conversation;
  readonly #context: WorkerContext;
  readonly #lease: Lease;
  readonly #watchdog = new Watchdog(async () => (await this.#check(() => this.#files.measure())).busy);
  #turn = BETWEEN_TURNS;
  #stopped: Promise<void> | undefined;
  #launch: Launch | undefined;
  #files!: SessionFiles;
  /** Whether its files may have changed since they were restored. */
  #touched = false;
  /** Whether a command has left something running. */
  #busy = false;

  private constructor(context: WorkerContext, lease: Lease, { agent, transcript }: Start) {
    this.agent = agent;
    this.conversation = new Conversation(context.db.queries, context.catalog, lease.session, transcript.length === 0);
    this.#context = context;
    this.#lease = lease;
  }

  static async start(context: WorkerContext, lease: Lease, start: Start): Promise<LiveProcess> {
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

  /** Whether the CLI has finished starting. */
  get ready(): boolean {
    return this.#launch?.ready === true;
  }

  get cli(): Pick<AgentProcess, "send" | "interrupt"> {
    return (this.#launch as Launch).cli;
  }

  get #cell(): Cell {
    return (this.#launch as Launch).environment.cell;
  }

  /** Routes the process's requests to a turn, or with no argument to none. */
  serve(turn: TurnHost = BETWEEN_TURNS): void {
    if (this.alive) this.#turn = turn;
  }

  /** A built-in is about to run. If it is a command, it is held to the caps for as long as `commandRuns`. */
  builtinStarts(commandRuns: () => boolean): void {
    this.#touched = true;
    if (commandRuns()) this.#watchdog.watch(commandRuns);
  }

  /** Readies it for another turn. */
  refresh(resources: readonly Resource[]): Promise<unknown> {
    return this.#files.refresh(resources);
  }

  /** Saves what processes in the background have written. */
  async turnEnds(): Promise<void> {
    if (this.#busy) await this.#check(() => this.#files.checkpoint());
  }

  async memory(): Promise<number> {
    return (await this.#cell.gauge()).memory;
  }

  /** From the moment this is called, nothing more that the process says or writes is accepted. Never rejects. */
  stop(): Promise<void> {
    this.#turn = BETWEEN_TURNS;
    this.#watchdog.stop();
    this.#stopped ??= (async () => {
      await this.#launch?.stop();
      await this.#settleFiles().catch(() => {});
    })();
    return this.#stopped;
  }

  async #start({ agent, transcript, shared }: Start): Promise<void> {
    const { session } = this.#lease;
    const home = this.#context.local.of(session.id);
    const link: Link = {
      model: (request) => this.#turn.model(request),
      network: (attempt) => this.#recordConnection(attempt),
      judge: (call) => this.#turn.judge(call),
      admit: (toolUseId, opinion) => this.#turn.admit(toolUseId, opinion),
      run: (toolUseId) => this.#turn.run(toolUseId),
      ran: (call) => this.#ran(call),
      store: (subpath, entries) => this.#store(subpath, entries),
      report: (report) => (report.type === "lost" ? void this.#lose(report) : this.#turn.report(report)),
    };
    this.#launch = transcript.length === 0 ? this.#context.takeSpare(agent) : undefined;
    this.#launch?.bind(link);
    if (this.#launch) await this.#moveIn(this.#launch.plan, home);
    this.#files = await SessionFiles.restore(this.#context, this.#lease, agent, shared);
    this.#launch ??= await Launch.start(
      this.#context,
      { agent, transcript, transcriptId: session.transcript_id, home, shared: shared?.path },
      link,
    );
    this.roots = this.#launch.environment.rootsAt(home);
  }

  /** Makes a spare's folder and transcript the session's. */
  async #moveIn({ home: from, transcriptId: transcript_id }: LaunchPlan, home: string): Promise<void> {
    const { session } = this.#lease;
    await Promise.all([
      this.#context.local.discard(home).then(() => rename(from, home)),
      this.#lease.write((tx) =>
        tx.updateTable("sessions").set({ transcript_id }).where("id", "=", session.id).execute(),
      ),
    ]);
    session.transcript_id = transcript_id;
  }

  /** Neither the ledger nor the model hears that a call has finished unless its checkpoint is stored. */
  async #ran(call: CallRequest): Promise<void> {
    if (!canWrite(call) || !this.alive) return;
    await this.#check(() => this.#files.checkpoint()).catch((error: Error) =>
      this.#lose({ type: "lost", cause: `A checkpoint failed: ${error.message}` }),
    );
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
      this.#turn.hitCap(cap);
      void this.stop();
    }
    return gauge;
  }

  async #lose(report: Report): Promise<void> {
    // The kernel may have killed it for a cap.
    if (this.alive) await this.#check(async () => {}).catch(() => {});
    this.#turn.report(report);
    void this.stop();
  }

  async #settleFiles(): Promise<void> {
    if (this.#touched) await this.#files.settle();
    await this.#files.remember();
  }

  async #store(subpath: string | undefined, entries: TranscriptEntry[]): Promise<void> {
    if (!this.alive) return;
    const append = (): Promise<void> => this.#lease.commit(() => ({ parts: [addEntries(subpath ?? "", entries)] }));
    await withRetry(
      async () => this.alive && append(),
      () => this.#context.metrics.mirrorFailures.inc(),
    );
    if (!subpath) this.conversation.summary.mirrored(entries);
  }

  #recordConnection({ reason, ...target }: Attempt): Promise<void> {
    return this.#lease.write((tx, { id, tenant_id, user_id, turn }) =>
      this.#context.audit(tx, {
        tenant: tenant_id,
        session_id: id,
        action: reason ? "network.denied" : "network.allowed",
        actor: turn?.sender.user ?? user_id,
        details: { ...target, reason },
      }),
    );
  }
}
