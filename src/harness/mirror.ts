import type { SessionStore } from "@anthropic-ai/claude-agent-sdk";
import { realNow } from "../db/real-time.ts";
import type { TranscriptEntry } from "../db/tables/transcripts.ts";
import { WakeSignal } from "../db/wake-signal.ts";
import type { Host } from "./host.ts";

const LAG_LIMIT_MS = 5000;

/** The store that one process writes to. It goes to that process's session, whatever key the process names. */
export class Mirror implements SessionStore {
  readonly #store: Host["store"];
  readonly #stored = new Set<string | undefined>();
  readonly #grown = new WakeSignal();
  // Once an append has failed, so do all later ones: the SDK would drop that batch and carry on, leaving a hole.
  #appends: Promise<void> = Promise.resolve();

  constructor(store: Host["store"]) {
    this.#store = store;
  }

  append({ subpath }: { subpath?: string }, entries: TranscriptEntry[]): Promise<void> {
    this.#appends = this.#appends.then(async () => {
      await this.#store(subpath, entries);
      for (const { uuid } of entries) this.#stored.add(uuid);
      this.#grown.raise();
    });
    return this.#appends;
  }

  async load(): Promise<null> {
    return null;
  }

  /** Resolves once the entry and all before it are stored. Rejects if they are not going to be. */
  async caughtUp(uuid: string | undefined): Promise<void> {
    await this.#appends;
    for (const deadline = realNow() + LAG_LIMIT_MS; uuid && !this.#stored.has(uuid); await this.#appends) {
      if (realNow() >= deadline) throw new Error("The end of the turn was never mirrored.");
      await this.#grown.wait(deadline - realNow());
    }
    this.#stored.clear();
  }
}
