import type { Agent } from "../agents/agent.ts";
import type { TranscriptEntry } from "../db/tables/transcripts.ts";
import { type Handling, type ModelRequest, startModelProxy } from "../egress/model-proxy.ts";
import type { Root } from "../gate/path-guard.ts";
import { AgentProcess } from "../harness/agent-process.ts";
import type { Host } from "../harness/host.ts";
import { placeResults } from "../harness/mirror.ts";
import { appendTranscript } from "../harness/transcripts.ts";
import type { Lease } from "../sessions/lease.ts";
import { openFolders } from "../workspace/local-folders.ts";
import type { WorkerContext } from "./context.ts";
import { transcriptKey } from "./recovery.ts";

/** What a process can reach only while a turn is open. */
export interface TurnHost extends Omit<Host, "store"> {
  model(request: ModelRequest): Promise<Handling>;
}

const BETWEEN_TURNS: TurnHost = {
  model: async () => ({ refuse: "No turn is open." }),
  judge: async () => ({ deny: "No turn is open." }),
  admit: async () => ({ deny: "No turn is open." }),
  run: () => Promise.reject(new Error("No turn is open.")),
  report: () => {},
};

/** A session's CLI process with its proxy and folders, from start to stop. */
export class LiveProcess {
  /** The folders that the agent's file tools may reach. The first is the workspace. */
  roots: Root[] = [];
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
    const { workspace, results, config } = await openFolders(context.dataFolder, session.id);
    this.roots = [
      { path: workspace, real: workspace, writable: true },
      { path: await placeResults(config, session.transcript_id, results), real: results, writable: false },
    ];
    const folder = await context.folder.forProcess();
    this.#cleanUps.push(folder.remove);
    const places = { ...folder.places, workspace, config };
    this.#cleanUps.push(
      await startModelProxy({
        socket: places.modelSocket,
        models: [agent.model, ...Object.values(agent.subagents).map(({ model }) => model)],
        handle: (request) => this.#turn.model(request),
      }),
    );

    const transcriptId = session.transcript_id;
    const cli = await AgentProcess.start(
      { agent, places, transcriptId, transcript, spawned: (pid) => folder.record(pid, transcriptId) },
      {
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
          this.#turn.report(report);
          if (report.type === "lost") void this.stop();
        },
      },
    );
    this.#cli = cli;
    this.#cleanUps.push(() => cli.kill());
  }
}
