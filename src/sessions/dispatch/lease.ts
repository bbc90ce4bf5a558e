import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import type { Database, Queries, Tx } from "../../db/database.ts";
import { appendEvents, type Fence, type NewEvent } from "../log/append-events.ts";
import { lockSession, type Session } from "../session.ts";
import { rescheduleTurn } from "../state/turns.ts";
import { isParked } from "../state/waiting.ts";

/** The session was deleted, or another worker has taken it. Nothing more can be recorded under this lease. */
export class LeaseLost extends Error {}

const RETRY_MS = 30_000;
const RETRY_PAUSE_MS = 250;

type Write<T> = (tx: Tx, session: Session) => Promise<T>;

/** One worker's right to write to one session, until anyone takes the session again. */
export class Lease {
  /** As it was when taken. Each write is given the current row. */
  readonly session: Session;
  readonly #db: Database;
  #last: Promise<unknown> = Promise.resolve();

  private constructor(db: Database, session: Session) {
    this.#db = db;
    this.session = session;
  }

  /** Raises the session's epoch, which voids every earlier lease. Undefined if the session is gone. */
  static take(db: Database, tenantId: string, sessionId: string, holder: string): Promise<Lease | undefined> {
    return db.transaction(async (tx) => {
      const session = await lockSession(tx, tenantId, sessionId);
      if (!session) return undefined;
      if (session.holder && !isParked(session)) await rescheduleTurn(tx, session, "crash");
      const taken = { holder, epoch: session.epoch + 1, due: true };
      await tx.updateTable("sessions").set(taken).where("id", "=", sessionId).execute();
      return new Lease(db, { ...session, ...taken });
    });
  }

  /** Runs `work` in a transaction that has locked the session and checked the epoch. Writes commit in call order. */
  write<T>(work: Write<T>): Promise<T> {
    return this.inOrder(() =>
      this.#db.transaction(async (tx) => {
        const session = await lockSession(tx, this.session.tenant_id, this.session.id);
        if (session?.epoch !== this.session.epoch) throw new LeaseLost();
        return work(tx, session);
      }),
    );
  }

  /**
   * A write of one statement, which saves a transaction's round trips. The statement must apply `fence` to the session's row
   * as it locks it, and give whether that row was found.
   */
  writeOnce(statement: (queries: Queries, fence: Fence) => Promise<boolean>): Promise<void> {
    return this.inOrder(async () => {
      if (!(await statement(this.#db.queries, sql`epoch = ${this.session.epoch} and status <> 'terminated'`)))
        throw new LeaseLost();
    });
  }

  /** Adds events that report no change of state. */
  publish(events: readonly NewEvent[]): Promise<void> {
    return this.writeOnce(
      async (queries, fence) => (await appendEvents(queries, this.session.id, events, fence)).length > 0,
    );
  }

  /** A write that rides out a short database outage. A commit can fail after it took effect: `work` must bear a repeat. */
  writeWithRetry<T>(work: Write<T>): Promise<T> {
    return this.persist(() => this.write(work));
  }

  async persist<T>(write: () => Promise<T>, failed: () => void = () => {}): Promise<T> {
    for (const deadline = Date.now() + RETRY_MS; ; await sleep(RETRY_PAUSE_MS)) {
      try {
        return await write();
      } catch (error) {
        if (error instanceof LeaseLost) throw error;
        failed();
        if (Date.now() > deadline) throw error;
      }
    }
  }

  /** Runs `work` after every write asked for so far, and before any later one. */
  inOrder<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#last.then(work);
    this.#last = done.catch(() => {});
    return done;
  }
}
