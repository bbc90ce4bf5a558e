import type { Agent } from "../agents/agent.ts";
import type { Caps } from "../config/settings.ts";
import type { TranscriptEntry } from "../db/tables/transcripts.ts";
import type { Handling, ModelRequest } from "../egress/model-proxy.ts";
import type { Attempt } from "../egress/network-proxy.ts";
import type { Root } from "../gate/path-guard.ts";
import { AgentProcess } from "../harness/agent-process.ts";
import type { Host } from "../harness/host.ts";
import { appendTranscript } from "../harness/transcripts.ts";
import type { Lease } from "../sessions/lease.ts";
import { holdMoreThan } from "../workspace/disk-use.ts";
import { openFolders } from "../workspace/local-folders.ts";
import type { WorkerContext } from "./context.ts";
import { transcriptKey } from "./recovery.ts";
import { surround } from "./surroundings.ts";
import { Watchdog } from "./watchdog.ts";

/** What a process can reach only while a turn is open. */
export interface TurnHost extends Omit<Host, "store"> {
  model(request: ModelRequest): Promise<Handling>;
  hitCap(cap: keyof Caps): void;
}

const BETWEEN_TURNS: TurnHost = {
  model: async () => ({ refuse: "No turn is open." }),
  judge: async () => ({ deny: "No turn is open." }),
  admit: async () => ({ deny: "No turn is open." }),
  run: () => Promise.reject(new Error("No turn is open.")),
  report: () => {},
  hitCap: () => {},
};

/** A session's CLI process with its surroundings, from start to stop. */
export class LiveProcess {
  /** The folders that the agent's file tools may reach. The first is the workspace. */
  roots: Root[] = [];
  watchdog!: Watchdog;
  /** Whether the CLI has finished starting. */
  ready = false;
  #turn = BETWEEN_TURNS;
  #stopped: Promise<void> | undefined;
  #cli: AgentProcess | undefined;
  readonly #cleanUps: (() => unknown)[] = [];

  static async start(
    context: WorkerContext,
    lease: Lease,
    agent: Agent,
    transcript: readonly TranscriptEntry[],
  ): Promise<LiveProcess> {
    const live = new LiveProcess();
    try {
      await live.#start(context, lease, agent, transcript);
    } catch (error) {
      await live.stop();
      throw error;
    }
    return live;
  }

  get alive(): boolean {
    return !this.#stopped;
  }

  get cli(): Pick<AgentProcess, "send" | "interrupt"> {
    return this.#cli as AgentProcess;
  }

  /** Routes the process's requests to a turn, or with no argument to none. */
  serve(turn: TurnHost = BETWEEN_TURNS): void {
    if (this.alive) this.#turn = turn;
  }

  /** From the moment this is called, nothing more that the process says or writes is accepted. Never rejects. */
  stop(): Promise<void> {
    this.#turn = BETWEEN_TURNS;
    this.#stopped ??= (async () => {
      for (const cleanUp of this.#cleanUps.toReversed()) await Promise.allSettled([cleanUp()]);
    })();
    return this.#stopped;
  }

  async #start(
    context: WorkerContext,
    lease: Lease,
    agent: Agent,
    transcript: readonly TranscriptEntry[],
  ): Promise<void> {
    const { session } = lease;
    const folders = await openFolders(context.dataFolder, session.id);
    const network = ({ reason, ...target }: Attempt): Promise<void> =>
      lease.write((tx, { id, tenant_id, user_id, turn }) =>
        context.audit(tx, {
          tenant: tenant_id,
          session_id: id,
          action: reason ? "network.denied" : "network.allowed",
          actor: turn?.sender.user ?? user_id,
          details: { ...target, reason },
        }),
      );
    const { spec, cell, roots } = await surround(
      context,
      {
        agent,
        folders,
        transcriptId: session.transcript_id,
        transcript,
        network,
        model: (request) => this.#turn.model(request),
      },
      (cleanUp) => this.#cleanUps.push(cleanUp),
    );
    this.roots = roots;
    this.watchdog = new Watchdog({
      gauge: cell.gauge,
      overflows: () => holdMoreThan(Object.values(folders), agent.caps.workspace),
      bite: (cap) => {
        this.#turn.hitCap(cap);
        void this.stop();
      },
    });

    const cli = new AgentProcess(spec, {
      judge: (call) => this.#turn.judge(call),
      admit: (toolUseId, opinion) => this.#turn.admit(toolUseId, opinion),
      run: (toolUseId) => this.#turn.run(toolUseId),
      store: async (subpath, entries) => {
        if (!this.alive) return;
        await lease.insist(async (tx) => {
          if (this.alive) await appendTranscript(tx, { ...transcriptKey(session), subpath }, entries);
        });
      },
      report: (report) => {
        if (report.type !== "lost") return this.#turn.report(report);
        // The kernel may have killed it for a cap.
        void this.watchdog.check().then(() => {
          this.#turn.report(report);
          void this.stop();
        });
      },
    });
    this.#cli = cli;
    void cli.started().then(() => {
      this.ready = true;
      context.roomMade();
    });
    this.#cleanUps.push(
      () => cli.kill(),
      () => this.watchdog.stop(),
    );
  }
}
