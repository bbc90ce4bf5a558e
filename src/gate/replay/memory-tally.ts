import Big from "big.js";
import type { Allowance } from "../../config/allowance-names.ts";
import type { Claim, Tally } from "../policy/claims.ts";

/** One call's part of one total. */
export interface Use {
  total: string;
  amount: Big;
  at: number;
  next?: Use | undefined;
}

const totalOf = (name: string, key: string, withinMs: number): string => JSON.stringify([name, key, withinMs]);

/** One tenant's totals during a replay. It keeps a use only while that is in a window. */
export class MemoryTally implements Tally {
  readonly #windows = new Map<string, Set<number>>();
  readonly #totals = new Map<string, Big>();
  /** For each window, its uses from the oldest on. */
  readonly #queues = new Map<number, { first?: Use | undefined; last?: Use | undefined }>();
  #now = 0;

  constructor(allowances: readonly Allowance[]) {
    for (const { name, withinMs = 0 } of allowances) {
      this.#windows.set(name, (this.#windows.get(name) ?? new Set<number>()).add(withinMs));
      if (withinMs) this.#queues.set(withinMs, {});
    }
  }

  readonly keyOf: Tally["keyOf"] = (per, label) => `${per} ${label}`;

  async used(claims: readonly Claim[]): Promise<string[]> {
    return claims.map(({ name, key, withinMs }) => this.#totals.get(totalOf(name, key, withinMs))?.toFixed() ?? "0");
  }

  moveTo(time: number): void {
    this.#now = Math.max(this.#now, time);
    for (const [withinMs, queue] of this.#queues)
      for (; queue.first && queue.first.at <= this.#now - withinMs; queue.first = queue.first.next)
        this.release([queue.first]);
  }

  take(claims: readonly Claim[]): Use[] {
    const uses = new Map<string, Use>();
    for (const { name, key, amount } of claims) {
      for (const withinMs of this.#windows.get(name) ?? []) {
        const use: Use = { total: totalOf(name, key, withinMs), amount: Big(amount), at: this.#now };
        if (uses.has(use.total)) continue;
        uses.set(use.total, use);
        this.#add(use.total, use.amount);
        const queue = this.#queues.get(withinMs);
        if (!queue) continue;
        if (queue.first && queue.last) queue.last.next = use;
        queue.first ??= use;
        queue.last = use;
      }
    }
    return [...uses.values()];
  }

  release(uses: readonly Use[]): void {
    for (const use of uses) {
      this.#add(use.total, use.amount.neg());
      use.amount = Big(0);
    }
  }

  #add(total: string, amount: Big): void {
    const sum = amount.plus(this.#totals.get(total) ?? 0);
    if (sum.eq(0)) this.#totals.delete(total);
    else this.#totals.set(total, sum);
  }
}
