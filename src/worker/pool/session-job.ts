import { join } from "node:path";
import type { Job } from "pg-boss";
import { notify } from "../../db/notices.ts";
import { WakeSignal } from "../../db/wake-signal.ts";
import { HOLD_QUEUE, type HoldJob } from "../../sessions/dispatch/hold-jobs.ts";
import { teamTree } from "../../sessions/manage/teams.ts";
import { JOBS_TOPIC, teamTopic } from "../../sessions/topics.ts";
import type { SyncedFolder } from "../../workspace/synced-folder.ts";
import type { WorkerContext } from "../context.ts";
import { openSynced } from "../process/session-files.ts";
import { SessionRunner } from "../session/runner.ts";

/** How often a team is looked over unprompted, in case a notice was lost. */
const POLL_MS = 10_000;

/** The sessions that one job holds: a single one, or those of a team that are awake. */
export class SessionJob {
  readonly job: Job<HoldJob>;
  readonly runners = new Map<string, SessionRunner>();
  readonly #context: WorkerContext;
  readonly #wake = new WakeSignal();
  /** Sessions that this job will not take again. */
  readonly #givenUp = new Set<string>();
  #shared: Promise<SyncedFolder> | undefined;
  #leaving = false;
  #failed = false;

  constructor(context: WorkerContext, job: Job<HoldJob>) {
    this.#context = context;
    this.job = job;
    const { session, team } = job.data;
    if (!team) this.runners.set(session, new SessionRunner(context, job.data));
  }

  /** Never rejects. Unless all is let go in good order, the job's heartbeat lapses and it is taken over. */
  async run(): Promise<void> {
    const { db } = this.#context;
    const { team } = this.job.data;
    if (team) await this.#runTeam(team);
    else await Promise.all([...this.runners.values()].map((runner) => this.#hold(runner)));
    if (this.#failed) return;
    // If the job has passed to another worker, this attempt is stale and pg-boss leaves it alone.
    await db.boss
      .complete(HOLD_QUEUE, this.job)
      .then(() => notify(db.queries, JOBS_TOPIC))
      .catch((error: unknown) => this.#context.fault("job", error));
  }

  leaveWithin(ms: number): void {
    this.#leaving = true;
    for (const { signals } of this.runners.values()) signals.leaveWithin(ms);
  }

  async #runTeam(team: string): Promise<void> {
    const stopListening = this.#context.db.listen(teamTopic(team), this.#wake.raise);
    for (;;) {
      await this.#wakeMembers(team).catch((error: unknown) =>
        this.#context.log.warn({ err: error }, "could not look over a team"),
      );
      if (this.runners.size === 0) return stopListening();
      await this.#wake.wait(POLL_MS);
    }
  }

  async #wakeMembers(team: string): Promise<void> {
    const { db, local } = this.#context;
    const { tenant } = this.job.data;
    const due = await db.queries
      .selectFrom("sessions")
      .select("id")
      .where((row) => row.and({ team_key: team, due: true }))
      .execute();
    const waking = due.filter(({ id }) => !this.runners.has(id) && !this.#givenUp.has(id));
    if (waking.length === 0 || this.#leaving) return;
    // A worker that was frozen must not take members back from the one that has the team now.
    const { affected } = (await db.boss.touch(HOLD_QUEUE, [this.job])) as { affected?: number };
    if (!affected) this.leaveWithin(0);
    const shared = (): Promise<SyncedFolder> => {
      this.#shared ??= openSynced(this.#context, teamTree(tenant, team), join(local.of(team), "files"));
      this.#shared.catch(() => (this.#shared = undefined));
      return this.#shared;
    };
    for (const { id: session } of this.#leaving ? [] : waking) {
      const runner = new SessionRunner(this.#context, { tenant, session, shared });
      this.runners.set(session, runner);
      void this.#hold(runner);
    }
  }

  async #hold(runner: SessionRunner): Promise<void> {
    const outcome = await runner.hold();
    if (outcome !== "released") this.#givenUp.add(runner.assignment.session);
    if (outcome === "failed") {
      this.#failed = true;
      this.leaveWithin(POLL_MS);
    }
    this.runners.delete(runner.assignment.session);
    this.#context.roomMade();
    this.#wake.raise();
  }
}
