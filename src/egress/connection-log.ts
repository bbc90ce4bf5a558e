import { Refusal } from "../db/refusal.ts";
import type { Attempt } from "./network-proxy.ts";

/** For a session, in a UTC day. */
const ONE_BY_ONE = 1000;
/** Past `ONE_BY_ONE`, only the first connection to each allowed host and port gets a record, up to this many records in all. */
const MAX_RECORDS = 10_000;
/** The wait before a count is written doubles each time, so an endless loop costs a record an hour. */
const COUNT_AFTER_MS = { first: 60_000, most: 60 * 60_000 };
const MAX_NAMED = 20;
/** No name that can be looked up is longer. */
const MAX_HOST_CHARS = 255;
const DAY_MS = 24 * 60 * 60_000;

interface Tally {
  allowed: number;
  denied: number;
}

/** The connections that have no record of their own. `destinations` breaks down those to the first few. */
export interface Count extends Tally {
  destinations: (Tally & Pick<Attempt, "host" | "port">)[];
}

export interface ConnectionRecords {
  /** The session's records of single connections since then, by whichever process. */
  readSince(time: Date): Promise<Attempt[]>;
  write(connection: Attempt): Promise<void>;
  writeCount(count: Count): Promise<void>;
}

interface Day {
  records: number;
  /** The allowed destinations, each with the write of its record. */
  known: Map<string, Promise<void>>;
}

const keyOf = ({ host, port }: Attempt): string => `${host} ${port}`;
const noCount = (): Count => ({ allowed: 0, denied: 0, destinations: [] });

/** Puts one process's network connections in the audit log, in a bounded number of records. */
export class ConnectionLog {
  readonly #records: ConnectionRecords;
  readonly #report: (error: unknown, lost: Count | undefined) => void;
  #today: { start: number; day: Promise<Day> } | undefined;
  #count = noCount();
  #timer: NodeJS.Timeout | undefined;
  #waitMs = COUNT_AFTER_MS.first;
  #writing = Promise.resolve();
  #closed = false;

  /** `report` hears of a count that could not be written, and is given it if it will not be tried again. */
  constructor(records: ConnectionRecords, report: (error: unknown, lost: Count | undefined) => void) {
    this.#records = records;
    this.#report = report;
  }

  /** An allowed connection may be made only once this resolves: its destination is then on record. */
  async record({ host, port, reason }: Attempt): Promise<void> {
    const connection = { host: host.slice(0, MAX_HOST_CHARS), port, reason: reason?.slice(0, 2 * MAX_HOST_CHARS) };
    const day = await this.#day();
    if (this.#closed) throw new Error("The process has stopped.");
    const recorded = reason ? undefined : day.known.get(keyOf(connection));
    const isNew = !reason && !recorded;
    if (day.records < (isNew ? MAX_RECORDS : ONE_BY_ONE)) return this.#write(day, connection, isNew);

    if (recorded) {
      await recorded.catch((error: unknown) => {
        this.#add(connection, "denied");
        throw error;
      });
      return this.#add(connection, "allowed");
    }
    this.#add(connection, "denied");
    if (reason) return;
    throw new Refusal(
      "too_many",
      `This session has reached its limit of ${MAX_RECORDS} recorded connections a day. Until 00:00 UTC it can reach only the hosts that it has reached today.`,
    );
  }

  /** Writes what has been counted. Never rejects. */
  close(): Promise<void> {
    this.#closed = true;
    return this.#writeCount();
  }

  /** Begins from the log, so that a new process is no new allowance. */
  #day(): Promise<Day> {
    const start = Date.now() - (Date.now() % DAY_MS);
    if (this.#today?.start === start) return this.#today.day;
    const day = this.#records.readSince(new Date(start)).then((earlier) => ({
      records: earlier.length,
      known: new Map(earlier.filter(({ reason }) => !reason).map((one) => [keyOf(one), Promise.resolve()])),
    }));
    day.catch(() => (this.#today = undefined));
    this.#today = { start, day };
    return day;
  }

  async #write(day: Day, connection: Attempt, isNew: boolean): Promise<void> {
    const written = this.#records.write(connection);
    day.records++;
    if (isNew) day.known.set(keyOf(connection), written);
    await written.catch((error: unknown) => {
      day.records--;
      if (isNew) day.known.delete(keyOf(connection));
      throw error;
    });
  }

  #add({ host, port }: Attempt, outcome: keyof Tally): void {
    const { destinations } = this.#count;
    const named = destinations.find((one) => one.host === host && one.port === port);
    if (named) named[outcome]++;
    else if (destinations.length < MAX_NAMED) destinations.push({ host, port, allowed: 0, denied: 0, [outcome]: 1 });
    this.#count[outcome]++;
    this.#writeCountLater();
  }

  #writeCountLater(): void {
    if (this.#timer || this.#closed) return;
    this.#timer = setTimeout(() => this.#writeCount(), this.#waitMs).unref();
    this.#waitMs = Math.min(2 * this.#waitMs, COUNT_AFTER_MS.most);
  }

  #writeCount(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#writing = this.#writing.then(async () => {
      const count = this.#count;
      if (count.allowed + count.denied === 0) return;
      this.#count = noCount();
      await this.#records.writeCount(count).catch((error: unknown) => {
        this.#report(error, this.#closed ? count : undefined);
        const { allowed, denied } = this.#count;
        this.#count = { ...count, allowed: count.allowed + allowed, denied: count.denied + denied };
        this.#writeCountLater();
      });
    });
    return this.#writing;
  }
}
