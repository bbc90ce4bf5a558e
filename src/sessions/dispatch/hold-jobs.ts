import { sql } from "kysely";
import { fromKysely, type PgBoss } from "pg-boss";
import type { Tx } from "../../db/database.ts";
import { notice, notify } from "../../db/notices.ts";
import type { Session } from "../session.ts";
import { JOBS_TOPIC, teamTopic } from "../topics.ts";

/** A job on this queue means "hold this session". */
export const HOLD_QUEUE = "hold-session";
/** pg-boss's minimum. A silent worker loses its sessions after this long. */
export const HEARTBEAT_SECONDS = 10;
/** A worker that was last seen before this counts as gone. */
export const SILENT_SINCE = sql<Date>`now() - make_interval(secs => ${sql.lit(HEARTBEAT_SECONDS)})`;
const JOB_EXPIRY_SECONDS = 23 * 60 * 60;

const MAX_BACKLOG = 3600;

export interface HoldJob {
  tenant: string;
  session: string;
  /** With a team's key, it is for all of that team's sessions. */
  team?: string | undefined;
  /** Whether to start a process even if there is no work yet. */
  ahead?: boolean;
}

export async function createHoldQueue(boss: PgBoss): Promise<void> {
  await boss.createQueue(HOLD_QUEUE, {
    policy: "stately",
    heartbeatSeconds: HEARTBEAT_SECONDS,
    expireInSeconds: JOB_EXPIRY_SECONDS,
    // Crashes are counted on the turn, which knows when to give up.
    retryLimit: 1_000_000,
    retryDelay: 0,
    deleteAfterSeconds: 60,
  });
  // Fills pg-boss's queue cache, which it would otherwise do from outside the first transaction that sends a job.
  await boss.findJobs(HOLD_QUEUE, { key: "-" });
}

/** Does nothing if the session already has a job waiting. */
export async function sendHoldJob(
  tx: Tx,
  boss: PgBoss,
  session: Pick<Session, "id" | "tenant_id" | "team_key">,
  when: "now" | "later" | "ahead" = "now",
): Promise<void> {
  const job: HoldJob = {
    tenant: session.tenant_id,
    session: session.id,
    team: session.team_key ?? undefined,
    ahead: when === "ahead",
  };
  if (job.team) await notify(tx, teamTopic(job.team));
  // Fair queuing: a job is served as if it had come a second later for each busy session that its tenant already has.
  const { rows } = await sql<{ priority: number }>`
    select -(extract(epoch from now() - '2026-01-01Z') + count(*))::int as priority, ${notice(JOBS_TOPIC)}::text
    from (select from sessions where tenant_id = ${job.tenant} and due and status <> 'idle' limit ${sql.lit(MAX_BACKLOG)}) busy`.execute(
    tx,
  );
  await boss.send(HOLD_QUEUE, job, {
    priority: rows[0]?.priority,
    singletonKey: job.team ?? job.session,
    ...(when === "later" && { startAfter: 1 }),
    group: { id: job.tenant },
    db: fromKysely(tx),
  });
}
