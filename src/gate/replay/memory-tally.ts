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

/** Far more than can come between the gate reading a total and recording its verdict. */
const RECENT = 1000;

const totalOf = (name: string, key: string, withinMs: number): string => JSON.stringify([name, key, withinMs]);

/** One tenant's totals during a replay. It keeps a use only while that is in a window. */
export class MemoryTally implements Tally {
  readonly #windows = new Map<string, Set<number>>();
  readonly #totals = new Map<string, Big>();
  /** For each window, its uses from the oldest on. */
  readonly #queues = new Map<number, { first?: Use | undefined; last?: Use | undefined }>();
  /** What the latest records did to the totals. */
  readonly #recent: { seq: number; total: string; amount: Big }[] = [];
  #now = 0;
  #seq = 0;

  constructor(allowances: readonly Allowance[]) {
    for (const { name, withinMs = 0 } of allowances) {
      this.#windows.set(name, (this.#windows.get(name) ?? new Set<number>()).add(withinMs));
      if (withinMs) this.#queues.set(withinMs, {});
    }
  }

  readonly keyOf: Tally["keyOf"] = (per, label) => `${per} ${label}`;

  async used(claims: readonly Claim[], seq: number = this.#seq): Promise<string[]> {
    const later = this.#recent.slice(this.#recent.findLastIndex((change) => change.seq <= seq) + 1);
    return claims.map(({ name, key, withinMs }) => {
      const total = totalOf(name, key, withinMs);
      const undone = later.filter((change) => change.total === total);
      return undone.reduce((sum, { amount }) => sum.minus(amount), this.#totals.get(total) ?? Big(0)).toFixed();
    });
  }

  /** As it was a few records ago. */
  asOf(seq: number | undefined): Tally {
    return { keyOf: this.keyOf, used: (claims) => this.used(claims, seq) };
  }

  moveTo(time: number, seq: number): void {
    [this.#now, this.#seq] = [Math.max(this.#now, time), seq];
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
    if (this.#recent.push({ seq: this.#seq, total, amount }) > 2 * RECENT) this.#recent.splice(0, RECENT);
    const sum = amount.plus(this.#totals.get(total) ?? 0);
    if (sum.eq(0)) this.#totals.delete(total);
    else this.#totals.set(total, sum);
  }
}
