import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import type { Database, Queries, Tx } from "../../db/database.ts";
import { realNow } from "../../db/real-time.ts";
import { SerialQueue } from "../../db/serial-queue.ts";
import type { TranscriptEntry } from "../../db/tables/transcripts.ts";
import { appendEvents, type NewEvent } from "../log/append-events.ts";
import { tellEarly } from "../log/early-events.ts";
import type { EarlyEvent } from "../log/events.ts";
import { readMessage, readSnapshot, type SentMessage, type Snapshot } from "../log/inbox.ts";
import { addEntries } from "../log/mirrored-entries.ts";
import { toldFollowUp } from "../messages/follow-up.ts";
import { lockSession, type Session } from "../session.ts";
import { apply, joinWrites, type Write, writeSession } from "../state/apply.ts";
import type { Change } from "../state/change.ts";
import { Unsaved } from "./unsaved.ts";

/** The session was deleted or released, or another worker has taken it. Nothing more can be recorded under this lease. */
export class LeaseLost extends Error {}

const RETRY_MS = 30_000;
const RETRY_PAUSE_MS = 250;

type Work<T> = (tx: Tx, session: Session) => Promise<T>;
/** Decides a write from the session as it stands. It may be asked more than once. */
export type Plan = (snapshot: Snapshot) => Write;

/** One worker's right to write to one session, until anyone takes the session again. Writes commit in call order. */
export class Lease {
  /** As it was when taken. Each write is given the current row. */
  readonly session: Session;
  /** Is given the session at each `read`. */
  onRead: (session: Session) => void = () => {};
  readonly #db: Database;
  readonly #queue = new SerialQueue();
  /** What this lease last read or wrote. Others may have written since. */
  #known: Snapshot | undefined;
  #toldMessage: { id: string | undefined; sent: SentMessage } | undefined;
  #released = false;
  // If this fails, so does the next commit that somebody waits for.
  readonly #unsaved = new Unsaved(() => void this.flush().catch(() => {}));

  private constructor(db: Database, session: Session) {
    this.#db = db;
    this.session = session;
  }

  /** Raises the session's epoch, which voids every earlier lease. Undefined if the session is gone. */
  static take(db: Database, tenantId: string, sessionId: string, worker: string): Promise<Lease | undefined> {
    return db.transaction(async (tx) => {
      const session = await lockSession(tx, tenantId, sessionId);
      return session && new Lease(db, await apply(tx, db.boss, session, { type: "take", worker }));
    });
  }

  async release(how: (session: Session) => { leaving?: boolean; later?: boolean }): Promise<void> {
    await this.write(async (tx, session) => {
      const { inbox } = await this.#read(tx);
      await apply(tx, this.#db.boss, session, { type: "release", inbox, ...how(session) });
    });
    this.#released = true;
  }

  /** The session and its inbox, read afresh. */
  read(): Promise<Snapshot> {
    return this.inOrder(async () => {
      this.#known = undefined;
      this.#known = await this.#read(this.#db.queries);
      this.onRead(this.#known.session);
      return this.#known;
    });
  }

  /** The same as of this lease's last read or commit, for a caller that hears of changes by notice. */
  latest(): Promise<Snapshot> {
    return this.inOrder(async () => {
      this.#known ??= await this.#read(this.#db.queries);
      return this.#known;
    });
  }

  /** Takes a notice from the session's inbox topic. False if the session must be read to learn what has changed. */
  hear(notice: string): boolean {
    const told = this.#known && toldFollowUp(notice, this.#known);
    if (!told) return false;
    this.#known = told.snapshot;
    this.#toldMessage = { id: told.snapshot.session.turn?.eventId, sent: told.sent };
    return true;
  }

  async message(eventId: string): Promise<SentMessage> {
    const told = this.#toldMessage;
    return told?.id === eventId ? told.sent : readMessage(this.#db.queries, this.session.id, eventId);
  }

  /** Runs `work` in a transaction that has locked the session and checked the epoch. It must wait for nothing outside the database. */
  write<T>(work: Work<T>): Promise<T> {
    return this.inOrder(() =>
      this.#locked(async (tx, session) => {
        await appendEvents(tx, session.id, this.#unsaved.take(false).events);
        return work(tx, session);
      }),
    );
  }

  /** Changes the session's state. */
  async change(...changes: Change[]): Promise<void> {
    await this.write((tx, session) => apply(tx, this.#db.boss, session, ...changes));
  }

  /**
   * A write of one statement, with no lock and mostly with no read: it takes effect only if the row is still the one that
   * `plan` saw. That saves a transaction's round trips. It also stores what was announced, and `withTranscript` what was deferred.
   */
  commit(plan: Plan, { withTranscript = false } = {}): Promise<void> {
    return this.inOrder(async () => {
      const known = this.#known;
      this.#known = undefined;
      const { queries } = this.#db;
      const { events, entries } = this.#unsaved.take(withTranscript);
      const carried = { events, parts: entries.length > 0 ? [addEntries("", entries)] : [] };
      const whole: Plan = (snapshot) => joinWrites(carried, plan(snapshot));
      try {
        this.#known =
          (known && (await this.#attempt(queries, known, whole))) ??
          (await this.#attempt(queries, await this.#read(queries), whole)) ??
          (await this.#locked(async (tx) => this.#attempt(tx, await this.#read(tx), whole)));
      } catch (error) {
        // Later entries must not be stored without these. The events may have been, and cannot be stored twice.
        this.#unsaved.entries = entries.concat(this.#unsaved.entries);
        throw error;
      }
    });
  }

  /** Adds events that report no change of state. */
  publish(events: readonly NewEvent[]): Promise<void> {
    return this.commit(() => ({ events }));
  }

  /** Tells streams of an event now, and stores it with the next write. Gives its id. */
  announce(body: EarlyEvent["body"]): Promise<string> {
    return this.inOrder(async () => {
      const event = await tellEarly(this.#db.queries, this.session, body);
      if (!event || this.#released) throw new LeaseLost();
      this.#unsaved.add({ events: [event] });
      return event.id;
    });
  }

  /** Adds to the main transcript, with the end of the turn or in a while. */
  defer(entries: TranscriptEntry[]): void {
    this.#unsaved.add({ entries });
  }

  /** Stores what was announced or deferred. */
  readonly flush = (): Promise<void> => this.commit(() => ({}), { withTranscript: true });

  /** Gives up on what could not be stored, for a turn that will be rebuilt from the journal. */
  dropUnsaved(): void {
    void this.inOrder(async () => this.#unsaved.take(true));
  }

  /** A write that rides out a short database outage. A commit can fail after it took effect: `work` must bear a repeat. */
  writeWithRetry<T>(work: Work<T>): Promise<T> {
    return withRetry(() => this.write(work));
  }

  /** Runs `work` after every write asked for so far, and before any later one. */
  inOrder<T>(work: () => Promise<T>): Promise<T> {
    return this.#queue.run(work);
  }

  #locked<T>(work: Work<T>): Promise<T> {
    this.#known = undefined;
    return this.#db.transaction(async (tx) => {
      const session = await lockSession(tx, this.session.tenant_id, this.session.id);
      if (this.#released || session?.epoch !== this.session.epoch) throw new LeaseLost();
      return work(tx, session);
    });
  }

  async #read(queries: Queries): Promise<Snapshot> {
    const snapshot = await readSnapshot(queries, this.session.id);
    if (this.#released || snapshot?.session.epoch !== this.session.epoch) throw new LeaseLost();
    return snapshot;
  }

  /** Undefined if the row has changed since the snapshot. */
  async #attempt(queries: Queries, snapshot: Snapshot, plan: Plan): Promise<Snapshot | undefined> {
    const { session, inbox } = snapshot;
    const write = plan(snapshot);
    if (Object.values(write).every((part) => Object.keys(part).length === 0)) return snapshot;
    if (session.status === "terminated") throw new LeaseLost();
    const written = await writeSession(queries, session, write, sql`xmin::text = ${session.version}`);
    return (
      written && {
        ...snapshot,
        session: written.session,
        inbox: inbox.filter(({ id }) => !written.processed.includes(id)),
      }
    );
  }
}

/** Repeats a write under a lease for up to 30 seconds. */
export async function withRetry<T>(write: () => Promise<T>, failed: () => void = () => {}): Promise<T> {
  for (const deadline = realNow() + RETRY_MS; ; await sleep(RETRY_PAUSE_MS)) {
    try {
      return await write();
    } catch (error) {
      if (error instanceof LeaseLost) throw error;
      failed();
      if (realNow() > deadline) throw error;
    }
  }
}
