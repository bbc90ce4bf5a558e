import { unlessLate } from "../../db/deadline.ts";
import { SerialQueue } from "../../db/serial-queue.ts";
import type { TranscriptEntry } from "../../db/tables/transcripts.ts";
import { loadTranscript } from "../../harness/transcripts.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import type { SyncedFolder } from "../../workspace/synced-folder.ts";
import type { WorkerContext } from "../context.ts";
import type { ProcessKind, SessionProcess } from "../process/session-process.ts";
import { keyOf } from "../provisions/provision.ts";
import { transcriptKey } from "./recovery.ts";

/** How long the end of a turn waits for a stopped process's files to be stored. */
const STOP_MS = 5000;

/**
 * A held session's process, and the ones before it. Starting and stopping one waits on the file store, so a caller may walk away
 * from either. They still happen one after another, since all share the session's folders.
 */
export class ProcessKeeper {
  readonly #context: WorkerContext;
  readonly #lease: Lease;
  readonly #shared: (() => Promise<SyncedFolder>) | undefined;
  #process: SessionProcess | undefined;
  #provided: string | undefined;
  readonly #queue = new SerialQueue();
  #underWay = 0;

  constructor(context: WorkerContext, lease: Lease, shared: (() => Promise<SyncedFolder>) | undefined) {
    this.#context = context;
    this.#lease = lease;
    this.#shared = shared;
  }

  /** Undefined unless one is alive. */
  get process(): SessionProcess | undefined {
    return this.#process?.alive ? this.#process : undefined;
  }

  /** Whether a start or a stop is still under way. */
  get busy(): boolean {
    return this.#underWay > 0;
  }

  /** The live process if it is of this kind, and otherwise a new one. With a `transcript`, always a new one. */
  obtain(
    { agent, provisions }: ProcessKind,
    unwanted: AbortSignal,
    transcript?: TranscriptEntry[],
  ): Promise<SessionProcess> {
    return this.#inTurn(async () => {
      unwanted.throwIfAborted();
      const fits = this.process?.agent === agent && this.#provided === keyOf(provisions);
      const kept = fits && !transcript ? this.process : undefined;
      if (kept) {
        await kept.refresh((await this.#lease.latest()).session.resources);
        return kept;
      }
      await this.#retire();
      const [stored, shared] = await Promise.all([
        transcript ?? loadTranscript(this.#context.db.queries, transcriptKey(this.#lease.session)),
        this.#shared?.(),
      ]);
      unwanted.throwIfAborted();
      const started = await this.#context.startProcess(this.#context, this.#lease, {
        agent,
        provisions,
        transcript: stored,
        shared,
        unwanted,
      });
      if (unwanted.aborted) await started.stop();
      this.#process = started;
      this.#provided = keyOf(provisions);
      return started;
    });
  }

  /** From this call on, the process can do nothing more. Its files may still be on their way when this resolves. */
  async stop(): Promise<void> {
    const stopping = this.#retire();
    if (!stopping) return;
    void this.#inTurn(() => stopping);
    await unlessLate(STOP_MS, stopping);
  }

  /** Resolves once nothing of any process is left. Never rejects. */
  async close(): Promise<void> {
    await this.stop();
    await this.#queue.drained();
  }

  /** What it left unstored must not land in the transcript after the next process has started from that. */
  #retire(): Promise<void> | undefined {
    const stopping = this.#process?.stop();
    if (stopping) this.#lease.dropUnsaved();
    this.#process = undefined;
    return stopping;
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    this.#underWay++;
    return this.#queue.run(() => work().finally(() => this.#underWay--));
  }
}
