import type { Agent } from "../../agents/agent.ts";
import { realNow } from "../../db/real-time.ts";
import { WakeSignal } from "../../db/wake-signal.ts";
import type { Session } from "../../sessions/session.ts";

/** How often a runner reads the inbox unprompted, in case a notice was lost. */
const POLL_MS = 10_000;

/** What the outside has asked of a runner, and the signal that tells it so. */
export class RunnerSignals {
  readonly #wake = new WakeSignal();
  #readAt = realNow();
  /** When the runner must let go, even in mid-turn. Once it is set, no new turn begins. */
  leaveBy: number | undefined;
  /** Since when the runner has had nothing to do, or has only waited on a person, and could let go at no cost. */
  idleSince: number | undefined;

  readonly raise = this.#wake.raise;

  readonly inboxChanged = (): void => {
    this.#readAt = 0;
    this.raise();
  };

  leaveWithin(ms: number): void {
    this.leaveBy = Math.min(this.leaveBy ?? Number.POSITIVE_INFINITY, realNow() + ms);
    this.raise();
  }

  /** Waits to be raised, until `deadline` at the latest. True if the inbox should now be read. */
  async wait(deadline: number): Promise<boolean> {
    await this.#wake.wait(Math.min(deadline, this.#readAt + POLL_MS) - realNow());
    const due = realNow() >= this.#readAt + POLL_MS;
    if (due) this.#readAt = realNow();
    return due;
  }
}

/** How long a session keeps its process with nothing to do. */
export function patienceOf({ lifecycle }: Session, agent: Agent | undefined): number {
  return lifecycle === "long-running" ? Number.POSITIVE_INFINITY : (agent?.sleepAfterMs ?? 0);
}
