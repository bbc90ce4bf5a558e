import { CronExpressionParser } from "cron-parser";
import { sql } from "kysely";
import type { Catalog } from "../../agents/catalog.ts";
import { type ComputeContext, Definitions } from "../../agents/compute.ts";
import type { Database, Tx } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { RecordBodies, SessionPlan } from "../../db/tables/records.ts";
import type { Computed } from "../../db/tables/sessions.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { createRecord, type RecordFields, type Stored, updateRecord } from "../../tenants/records.ts";
import { isSuspended } from "../../tenants/suspensions.ts";
import { emitWebhook } from "../../tenants/webhooks.ts";
import type { Message } from "../log/events.ts";
import { createSession } from "./create-session.ts";

const UPCOMING = 5;

type Deployment = RecordBodies["deployment"];

/** Throws if the expression or the zone cannot be read. */
export function upcomingRuns(
  { expression, timezone }: NonNullable<Deployment["schedule"]>,
  count: number,
  after: Date = new Date(),
): Date[] {
  return CronExpressionParser.parse(expression, { tz: timezone, currentDate: after })
    .take(count)
    .map((time) => time.toDate());
}

/** A deployment as it is stored, due at its next time from now. So runs that were missed are not made up for. */
export function deploymentFields(body: Deployment): RecordFields<"deployment"> {
  const times = body.schedule && !body.paused ? upcomingRuns(body.schedule, UPCOMING) : [];
  return {
    body: { ...body, upcoming: times.map((time) => time.toISOString()) },
    due_at: times[0] ?? null,
    tags: [`agent ${body.plan.agent.id}`, body.paused ? "paused" : "active"],
  };
}

/** Refuses a plan that no session could be started from now, by starting one and taking it back. Gives its agent's version. */
export async function rehearse(
  tx: Tx,
  { db, catalog }: { db: Database; catalog: Catalog },
  owner: Principal,
  plan: SessionPlan,
  computed: Computed,
): Promise<number> {
  await sql`savepoint rehearsal`.execute(tx);
  const session = await createSession(tx, { catalog, boss: db.boss }, owner, {
    ...plan,
    initial_events: plan.initial_events as Message[],
    computed,
    title: null,
    metadata: {},
  });
  await sql`rollback to savepoint rehearsal`.execute(tx);
  return session.agent_version;
}

/** What the config's functions gave for a run of `agent`, or why they gave nothing. */
export interface PreparedRun {
  agent: string;
  computed: Promise<Computed>;
}

export async function prepareRun(context: ComputeContext, { owner, plan }: Deployment): Promise<PreparedRun> {
  const computed = new Definitions(context, owner).forNewSession(plan.agent);
  // A failure is for the run to record.
  await Promise.allSettled([computed]);
  return { agent: plan.agent.id, computed };
}

/** Starts a locked deployment's session, as the admin who made it. A refusal is recorded in the run. */
export async function runDeployment(
  tx: Tx,
  { db, catalog }: { db: Database; catalog: Catalog },
  deployment: Stored<"deployment">,
  prepared: PreparedRun,
  scheduledAt: Date | null,
): Promise<Stored<"deployment_run">> {
  const { id, tenant_id, body } = deployment;
  if (prepared.agent !== body.plan.agent.id)
    throw new Refusal("conflict", "The deployment's agent has just been changed. Run it again.");
  const plan = {
    ...body.plan,
    initial_events: body.plan.initial_events as Message[],
    title: body.name,
    metadata: {},
    deployment_id: id,
  };
  await sql`savepoint run`.execute(tx);
  const outcome = await prepared.computed
    .then(async (computed) => {
      if (await isSuspended(tx, body.owner))
        throw new Refusal(
          "forbidden",
          "The admin who made this deployment is suspended. Reinstate them, or make it again.",
        );
      return createSession(
        tx,
        { catalog, boss: db.boss },
        { ...body.owner, signedIn: "deployment" },
        { ...plan, computed },
      );
    })
    .then(
      (session) => ({ session_id: session.id, error: null }),
      async (error: unknown) => {
        if (!(error instanceof Refusal)) throw error;
        await sql`rollback to savepoint run`.execute(tx);
        return { session_id: null, error: error.message };
      },
    );
  const fields = {
    body: { ...outcome, agent: plan.agent, scheduled_at: scheduledAt?.toISOString() ?? null },
    tags: [scheduledAt ? "schedule" : "manual", outcome.error ? "error" : "ok"],
  };
  const run = await createRecord(tx, tenant_id, "deployment_run", fields, id);
  for (const step of ["started", outcome.error ? "failed" : "succeeded"] as const)
    await emitWebhook(tx, tenant_id, { type: `deployment_run.${step}`, id: run.id });
  return run;
}

/** A run and the move to the next time are one transaction on a locked row, so each time fires once, whoever gets there. */
export async function runDueDeployments(context: ComputeContext & { db: Database }): Promise<void> {
  const due = context.db.queries
    .selectFrom("records")
    .selectAll()
    .where("due_at", "<=", new Date())
    .limit(1)
    .$castTo<Stored<"deployment">>();
  for (let next = await due.executeTakeFirst(); next; next = await due.executeTakeFirst()) {
    const prepared = await prepareRun(context, next.body);
    const same = due.where("id", "=", next.id).where("updated_at", "=", next.updated_at);
    const ran = await context.db.transaction(async (tx) => {
      const [deployment] = (await tx.executeQuery(same.forNoKeyUpdate().skipLocked())).rows;
      if (!deployment) return false;
      await runDeployment(tx, context, deployment, prepared, deployment.due_at);
      return updateRecord(
        tx,
        deployment,
        deploymentFields({ ...deployment.body, last_run_at: new Date().toISOString() }),
      );
    });
    if (!ran) return;
  }
}
