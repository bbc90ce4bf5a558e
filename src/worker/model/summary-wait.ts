// A pause that came before a compaction's summary was mirrored would bring back the conversation that it replaced.

import { realNow } from "../../db/real-time.ts";
import type { TranscriptEntry } from "../../db/tables/transcripts.ts";
import { WakeSignal } from "../../db/wake-signal.ts";

const PATIENCE_MS = 5000;

/** Holds the first request after a compaction until the stored transcript has its summary. */
export class SummaryWait {
  readonly #grown = new WakeSignal();
  #due = false;

  /** The process has asked for a summary of its main thread. */
  expect(): void {
    this.#due = true;
  }

  mirrored(entries: readonly TranscriptEntry[]): void {
    if (!entries.some(({ isCompactSummary }) => isCompactSummary)) return;
    this.#due = false;
    this.#grown.raise();
  }

  /** Gives up in time, since the CLI may have thrown the summary away. */
  async stored(): Promise<void> {
    const deadline = realNow() + PATIENCE_MS;
    while (this.#due && realNow() < deadline) await this.#grown.wait(deadline - realNow());
    this.#due = false;
  }
}
