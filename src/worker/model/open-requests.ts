import { EventEmitter, once } from "node:events";
import type { Step } from "../../db/tables/calls.ts";
import { callsOf } from "../../sessions/log/journal.ts";

/** The process reports a response as soon as it has read it. One that is unclaimed after this long was not its own. */
const CLAIM_MS = 10_000;

/** Stands for the primary thread, where a thread's id is asked for. */
export const MAIN = "main";

/** A turn's model requests from when they go out until they are recorded, and all that waits on that. */
export class OpenRequests {
  readonly #changes = new EventEmitter().setMaxListeners(0);
  readonly #open = new Map<string, { conversation: string | undefined; stepId?: string; failed?: true }>();
  readonly #claimed = new Set<string>();
  readonly #journalledCalls = new Set<string>();
  #closed = false;

  get count(): number {
    return this.#open.size;
  }

  /** `conversation` is the thread whose next step it asks for, if any. */
  add(id: string, conversation: string | undefined): void {
    this.#open.set(id, { conversation });
  }

  answered(id: string, step: Step): void {
    this.#open.set(id, { conversation: this.#open.get(id)?.conversation, stepId: step.id });
  }

  failed(id: string): void {
    this.#open.set(id, { conversation: this.#open.get(id)?.conversation, failed: true });
  }

  recorded(id: string): void {
    this.#open.delete(id);
    this.#changes.emit("change");
  }

  /** The process says that this response is its own. Unlike a request's header, a shell cannot forge that. */
  claim(stepId: string): void {
    this.#claimed.add(stepId);
    this.#changes.emit("change");
  }

  async isClaimed(stepId: string): Promise<boolean> {
    let late = false;
    const timer = setTimeout(() => {
      late = true;
      this.#changes.emit("change");
    }, CLAIM_MS);
    await this.#until(() => this.#claimed.has(stepId) || this.#closed || late);
    clearTimeout(timer);
    return this.#claimed.has(stepId);
  }

  inJournal(step: Step): void {
    for (const id of callsOf(step)) this.#journalledCalls.add(id);
  }

  /** The CLI starts a call as soon as it has read it. The call waits here until its step is in the journal. */
  async journalled(toolUseId: string, thread: string = MAIN): Promise<boolean> {
    await this.#until(() => this.#journalledCalls.has(toolUseId) || !this.#has(thread));
    return this.#journalledCalls.has(toolUseId);
  }

  /** A thread's next request is built on its last step. */
  stepRecorded(thread: string): Promise<void> {
    return this.#until(() => !this.#has(thread));
  }

  /** Whether a failure, or a response that the process has taken up, is yet to be recorded. */
  get behind(): boolean {
    return [...this.#open.values()].some(
      ({ stepId, failed }) => failed || (stepId !== undefined && this.#claimed.has(stepId)),
    );
  }

  caughtUp(): Promise<void> {
    return this.#until(() => !this.behind);
  }

  /** Waits for no more claims. Resolves once all are recorded. */
  close(): Promise<void> {
    this.#closed = true;
    this.#changes.emit("change");
    return this.#until(() => this.#open.size === 0);
  }

  #has(thread: string): boolean {
    return [...this.#open.values()].some(({ conversation }) => conversation === thread);
  }

  async #until(condition: () => boolean): Promise<void> {
    while (!condition()) await once(this.#changes, "change");
  }
}
