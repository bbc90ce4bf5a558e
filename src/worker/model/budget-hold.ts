import { EventEmitter, once } from "node:events";
import type { Queries } from "../../db/database.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import { type RemainingBudget, readRemainingBudget } from "../../sessions/spend/budget.ts";

/** How old a reading of the budget may be. */
const AHEAD_MS = 250;

/** Holds a turn's model requests for as long as its budget is spent. */
export class BudgetHold {
  /** How many requests wait for a budget to be raised. */
  held = 0;
  /** The cost of responses that have arrived and are not yet recorded. */
  unrecorded = 0;
  readonly #looks = new EventEmitter().setMaxListeners(0);
  readonly #context: { queries: Queries; lease: Lease; changed(): void };
  #ahead: { until: number; remaining: Promise<RemainingBudget | undefined> } | undefined;

  constructor(context: { queries: Queries; lease: Lease; changed(): void }) {
    this.#context = context;
    // Read while the process makes up its first request. If that fails, the request reads it again.
    const remaining = readRemainingBudget(context.queries, context.lease.session.id).catch(() => undefined);
    this.#ahead = { until: Date.now() + AHEAD_MS, remaining };
  }

  /** Has held requests look at their budgets again. */
  look(): void {
    this.#looks.emit("look");
  }

  /** Undefined if the request is no longer wanted. */
  async whenAffordable(gone: AbortSignal, closed: AbortSignal): Promise<RemainingBudget | undefined> {
    const { queries, lease, changed } = this.#context;
    const ahead = this.#ahead;
    this.#ahead = undefined;
    const known = ahead && Date.now() < ahead.until ? await ahead.remaining : undefined;
    if (known && (known.nanosLeft ?? 1) > 0 && !closed.aborted && !gone.aborted) return known;
    while (!closed.aborted && !gone.aborted) {
      const looked = once(this.#looks, "look", { signal: gone }).catch(() => {});
      // Both are read in the same place among the session's writes, so that no response is counted twice or not at all.
      const [unrecorded, remaining] = await lease.inOrder(
        async () => [this.unrecorded, await readRemainingBudget(queries, lease.session.id)] as const,
      );
      if (closed.aborted) break;
      if (remaining.nanosLeft === null || remaining.nanosLeft > unrecorded) return remaining;
      this.held++;
      changed();
      await looked;
      this.held--;
    }
    return undefined;
  }
}
