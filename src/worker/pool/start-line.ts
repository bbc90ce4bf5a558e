import { availableParallelism } from "node:os";

/** More at once would each start slower, and a newcomer would have no backlog left to overtake. */
export const MAX_STARTING = 2 * availableParallelism();
/** A start that takes longer is waiting for something, and gives up its place. */
const MAX_HOLD_MS = 10_000;

/** Limits how many processes start at once, since a start takes a processor. Tenants take turns, and nothing else waits here. */
export class StartLine {
  readonly #places: number;
  /** The tenant that has waited longest for its turn comes first. */
  readonly #waiting = new Map<string, (() => void)[]>();
  readonly #sessions = new Set<string>();
  #starting = 0;

  constructor(places: number = MAX_STARTING) {
    this.#places = places;
  }

  /** Whether the session's process is starting, or waits to. */
  has(session: string): boolean {
    return this.#sessions.has(session);
  }

  /** Resolves when the process may start, to the function that says it has. */
  async enter(tenant: string, session: string): Promise<() => void> {
    this.#sessions.add(session);
    await new Promise<void>((go) => {
      this.#waiting.set(tenant, [...(this.#waiting.get(tenant) ?? []), go]);
      this.#callNext();
    });
    let left = false;
    const leave = (): void => {
      if (left) return;
      left = true;
      clearTimeout(timer);
      this.#sessions.delete(session);
      this.#starting--;
      this.#callNext();
    };
    const timer = setTimeout(leave, MAX_HOLD_MS).unref();
    return leave;
  }

  #callNext(): void {
    const [first] = this.#waiting;
    if (!first || this.#starting >= this.#places) return;
    const [tenant, [go, ...others]] = first;
    this.#waiting.delete(tenant);
    if (others.length > 0) this.#waiting.set(tenant, others);
    this.#starting++;
    go?.();
  }
}
