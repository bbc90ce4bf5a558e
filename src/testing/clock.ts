import { sql } from "kysely";
import { parseDuration, parseTime, readsAsMonths } from "../config/duration.ts";
import type { Tx } from "../db/database.ts";
import { settleDueApprovals } from "../gate/approvals/due.ts";
import type { Services } from "../gateway/services.ts";
import { resumeDelayed } from "../sessions/dispatch/delays.ts";
import { runDueDeployments } from "../sessions/manage/deployments.ts";
import { deleteExpiredSessions } from "../sessions/manage/retention.ts";
import { resumeAffordable } from "../sessions/spend/budget.ts";
import { deleteExpiredFiles } from "../workspace/files.ts";
import { deleteExpiredVersions } from "../workspace/memory/change-store.ts";
import { isDateFaked, restoreDate, shiftDate } from "./process-date.ts";
import { renewLeases } from "./renew-leases.ts";

/** Both resolve once what fell due has happened. To await a turn that this starts, call its session's `wait`. */
export interface TestClock {
  /** Moves the time on by a duration, such as "4h". */
  advance(duration: string): Promise<void>;
  /** Moves it to a `Date`, a day in UTC, or a time with its zone. It can go back only before the server's first session. */
  set(time: Date | string): Promise<void>;
}

/** The queue orders its jobs by a 32-bit count of seconds from 2026, which reaches 68 years each way. */
const [FIRST_YEAR, LAST_YEAR] = [1971, 2089];

const STILL_DUE = sql`select from approvals where status = 'pending' and least(expires_at, escalates_at) <= now()
  union all select from records where due_at <= now() limit 1`;

/** The test servers that run in this process. */
const open = new Set<Services>();

/** The real time comes back once every test server has called `release`, so that none sees it jump. */
export function testClock(services: Services): TestClock & { release(): void } {
  open.add(services);
  return {
    async advance(duration) {
      const ms = typeof duration === "string" && !readsAsMonths(duration) ? parseDuration(duration) : undefined;
      if (ms === undefined) throw refusal(`"${duration}" is not a duration. Give one such as "90m", "4h" or "30d".`);
      await move(services, () => ms);
    },
    async set(time) {
      const target = readTime(time);
      await move(services, () => target - Date.now());
    },
    release() {
      open.delete(services);
      if (open.size === 0) restoreDate();
    },
  };
}

async function move(services: Services, distance: () => number): Promise<void> {
  const { db, audit, config } = services;
  if (!open.has(services)) throw refusal("This test server is closed.");
  if (!db.embedded) throw refusal("PostgreSQL keeps its own time. Leave out TENANTRY_DATABASE_URL in this test.");
  if (open.size > 1) throw refusal("Another test server is open, and a process has only one clock. Close it first.");
  if (isDateFaked()) throw refusal("The test runner's fake timers have replaced Date. Use one or the other.");

  // The database has one connection, so no query runs between the jump and the renewal.
  await db.transaction(async (tx) => {
    const ms = distance();
    const year = new Date(Date.now() + ms).getUTCFullYear();
    if (!(year >= FIRST_YEAR && year <= LAST_YEAR)) throw refusal(`Keep to the years ${FIRST_YEAR} to ${LAST_YEAR}.`);
    if (ms < 0 && (await hasPast(tx)))
      throw refusal(
        `It is ${new Date().toISOString()}, and cannot go back once there has been a session. Set it first, or start another server.`,
      );
    await renewLeases(tx, ms);
    shiftDate(ms);
  });

  // Each of these may leave some for the worker, which does the same work every second.
  do await Promise.all([settleDueApprovals(db, audit), runDueDeployments(services)]);
  while ((await STILL_DUE.execute(db.queries)).rows.length > 0);
  await Promise.all([resumeDelayed(db), resumeAffordable(db)]);
  await Promise.all([deleteExpiredFiles(db.queries), deleteExpiredVersions(db.queries)]);
  if (config.retention) await deleteExpiredSessions(db, config.retention);
}

/** The audit log remembers the calls of a session that has been deleted. */
async function hasPast(tx: Tx): Promise<boolean> {
  const { rows } = await sql`
    select from sessions union all select from audit_records where session_id is not null limit 1`.execute(tx);
  return rows.length > 0;
}

function readTime(given: Date | string): number {
  const ms = given instanceof Date ? given.getTime() : parseTime(String(given).trim())?.getTime();
  if (ms === undefined || Number.isNaN(ms))
    throw refusal(`"${given}" is not a time. Give a Date, a day such as "2030-01-31", or "2030-01-31T09:00:00+01:00".`);
  return ms;
}

const refusal = (why: string): Error => new Error(`The clock was not moved. ${why}`);
