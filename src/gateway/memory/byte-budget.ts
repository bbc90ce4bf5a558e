/** While anyone waits, those who are at their share are pressed this often. */
export const PRESS_MS = 10_000;

export interface Owner {
  tenant: string;
  user: string;
}

/** Some bytes of a budget: none at first. */
export interface Hold {
  /** Waits for room, behind the owner's earlier waits. False if it was closed first. */
  take(bytes: number): Promise<boolean>;
  /** Like `take`, but false if it would have to wait. */
  tryTake(bytes: number): boolean;
  /** For when the true size is known. It needs no room. */
  resize(bytes: number): void;
  close(): void;
}

interface Account {
  tenant: string;
  /** Unique across tenants. */
  user: string;
  bytes: number;
  press(): void;
}

/**
 * Shares memory between callers. Bytes count once for the budget, again for their tenant and a third time for their user,
 * so a user has room up to a third of what others leave, and a tenant up to half. The last take may pass that.
 */
export class ByteBudget {
  readonly limit: number;
  readonly #holding = new Set<Account>();
  readonly #byTenant = new Map<string, number>();
  readonly #byUser = new Map<string, number>();
  /** By user, in the order in which users are served. Each wait maps to what grants it. */
  readonly #waiting = new Map<string, Map<Account, () => void>>();
  #total = 0;
  #pressing: NodeJS.Timeout | undefined;

  constructor(limit: number) {
    this.limit = limit;
  }

  /** `press` asks the holder to close the hold if it makes no use of it. */
  hold({ tenant, user }: Owner, press: () => void = () => {}): Hold {
    const account: Account = { tenant, user: `${tenant} ${user}`, bytes: 0, press };
    let closed = false;
    let answer: ((granted: boolean) => void) | undefined;
    const resize = (bytes: number): void => {
      if (closed || bytes === account.bytes) return;
      this.#set(account, bytes);
      this.#serve();
    };
    const tryTake = (bytes: number): boolean => {
      // Whoever waits has no room, so nobody overtakes their own user's waits.
      if (closed || !this.#hasRoom(account)) return false;
      this.#set(account, bytes);
      return true;
    };
    return {
      resize,
      tryTake,
      take: async (bytes) => {
        if (closed || tryTake(bytes)) return !closed;
        return new Promise((resolve) => {
          answer = resolve;
          this.#enqueue(account, () => resolve(tryTake(bytes)));
        });
      },
      close: () => {
        this.#dequeue(account);
        answer?.(false);
        resize(0);
        closed = true;
      },
    };
  }

  #hasRoom({ tenant, user }: Account): boolean {
    return this.#total + (this.#byTenant.get(tenant) ?? 0) + (this.#byUser.get(user) ?? 0) < this.limit;
  }

  #set(account: Account, bytes: number): void {
    const change = bytes - account.bytes;
    account.bytes = bytes;
    this.#total += change;
    add(this.#byTenant, account.tenant, change);
    add(this.#byUser, account.user, change);
    if (bytes > 0) this.#holding.add(account);
    else this.#holding.delete(account);
  }

  #enqueue(account: Account, grant: () => void): void {
    this.#waiting.set(account.user, (this.#waiting.get(account.user) ?? new Map()).set(account, grant));
    this.#pressing ??= setInterval(() => {
      for (const holder of [...this.#holding].filter((one) => !this.#hasRoom(one))) holder.press();
    }, PRESS_MS).unref();
  }

  #dequeue(account: Account): void {
    const line = this.#waiting.get(account.user);
    if (!line?.delete(account)) return;
    this.#waiting.delete(account.user);
    if (line.size > 0) this.#waiting.set(account.user, line);
    if (this.#waiting.size > 0) return;
    clearInterval(this.#pressing);
    this.#pressing = undefined;
  }

  /** A user who is served goes to the end of the map, where this loop meets them again. */
  #serve(): void {
    for (const line of this.#waiting.values()) {
      const [first] = line;
      if (!first || !this.#hasRoom(first[0])) continue;
      this.#dequeue(first[0]);
      first[1]();
    }
  }
}

function add(sums: Map<string, number>, key: string, change: number): void {
  const sum = (sums.get(key) ?? 0) + change;
  if (sum > 0) sums.set(key, sum);
  else sums.delete(key);
}
