import type { BetaManagedAgentsDeploymentRun } from "@anthropic-ai/sdk/resources/beta/deployment-runs";
import type { BetaManagedAgentsDeployment } from "@anthropic-ai/sdk/resources/beta/deployments";
import { z } from "@hono/zod-openapi";
import type { Tx } from "../../db/database.ts";
import type { RecordBodies, SessionPlan } from "../../db/tables/records.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { Message } from "../../sessions/log/events.ts";
import { deploymentFields, rehearse, runDeployment, upcomingRuns } from "../../sessions/manage/deployments.ts";
import { patchMetadata } from "../../sessions/manage/metadata.ts";
import { budgetOf } from "../../sessions/spend/usage-totals.ts";
import { createRecord, refuseIfArchived, type Stored, updateRecord } from "../../tenants/records.ts";
import { Collection, timesOf } from "../collection.ts";
import { jsonBody } from "../json-body.ts";
import { messageBody } from "../message-body.ts";
import { post, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import { flag, given, metadata, metadataPatch, reference, text } from "../wire/fields.ts";
import { budget, initialEvents, plainAgent, resources, vaultIds } from "../wire/session-requests.ts";

const schedule = z
  .strictObject({ type: z.literal("cron"), expression: text(256).trim(), timezone: text(64).trim() })
  .transform(({ expression, timezone }, context) => {
    try {
      if (!/^(([\d*,/-]|[a-z]{3})+( +|$)){5}$/i.test(expression))
        throw new Error("it needs five fields of numbers, names and * , - /");
      new Intl.DateTimeFormat("en", { timeZone: timezone }).format();
      const parsed = { expression, timezone };
      if (upcomingRuns(parsed, 1).length === 0) throw new Error("it never comes");
      return parsed;
    } catch (error) {
      context.addIssue(
        `This cannot be scheduled: ${(error as Error).message}. Give an expression such as "0 9 * * 1-5" and a zone such as "Europe/Berlin".`,
      );
      return z.NEVER;
    }
  });

const fields = z.strictObject({
  name: text(256).min(1),
  description: text(2048).nullish(),
  schedule: schedule.nullish(),
  agent: plainAgent,
  budget,
  environment_id: reference.optional(),
  initial_events: initialEvents.min(1),
  resources: resources.nullish(),
  vault_ids: vaultIds.nullish(),
});
const NO_BODY = z.strictObject({});

function wireDeployment(record: Stored<"deployment">): BetaManagedAgentsDeployment {
  const { name, description, metadata, plan, schedule, paused, last_run_at } = record.body;
  const upcoming_runs_at = (record.due_at && record.body.upcoming) ?? [];
  return {
    id: record.id,
    type: "deployment",
    name,
    description,
    metadata,
    ...timesOf(record),
    async_tools: { type: "disabled" },
    agent: { type: "agent", id: plan.agent.id, version: plan.agent.version },
    environment_id: plan.environment_id,
    initial_events: plan.initial_events as Message[],
    resources: plan.resources.map(({ file_id, mount_path = null }) => ({ type: "file", file_id, mount_path })),
    vault_ids: plan.vault_ids,
    budget: budgetOf(plan.budget),
    schedule: schedule && { type: "cron", ...schedule, last_run_at, upcoming_runs_at },
    status: paused ? "paused" : "active",
    paused_reason: paused ? { type: "manual" } : null,
  };
}

function wireRun({
  id,
  parent_id,
  created_at,
  body: { agent, session_id, error, scheduled_at },
}: Stored<"deployment_run">): BetaManagedAgentsDeploymentRun {
  return {
    id,
    type: "deployment_run",
    deployment_id: parent_id as string,
    session_id,
    created_at: created_at.toISOString(),
    agent: { type: "agent", id: agent.id, version: agent.version },
    error: error === null ? null : { type: "session_creation_rejected_error", message: error },
    trigger_context: scheduled_at ? { type: "schedule", scheduled_at } : { type: "manual" },
  };
}

export function deploymentRoutes(services: Services): Route[] {
  const deployments = new Collection(services.audit, {
    kind: "deployment",
    path: "/v1/deployments",
    wire: wireDeployment,
  });
  const runs = new Collection(services.audit, { kind: "deployment_run", path: "/v1/deployment_runs", wire: wireRun });
  const planOf = async (
    tx: Tx,
    admin: Principal,
    old: SessionPlan,
    body: Partial<z.output<typeof fields>>,
  ): Promise<RecordBodies["deployment"]["plan"]> => {
    const { agent, environment_id, budget, initial_events, resources, vault_ids } = body;
    const plan = {
      ...old,
      ...given({
        agent,
        environment_id,
        budget,
        initial_events,
        resources: resources === null ? [] : resources,
        vault_ids: vault_ids === null ? [] : vault_ids,
      }),
    };
    return { ...plan, agent: { id: plan.agent.id, version: await rehearse(tx, services, admin, plan) } };
  };
  const eventsOf = (body: Partial<z.output<typeof fields>>): Message[] => body.initial_events ?? [];
  const setPaused = (paused: boolean): Route =>
    deployments.update(
      NO_BODY,
      (record, { tx }) => updateRecord(tx, record, deploymentFields({ ...record.body, paused })),
      paused ? "pause" : "unpause",
    );

  return [
    deployments.create(
      messageBody(services.blobs, jsonBody(fields.extend({ metadata })), eventsOf),
      async ({ tx, principal: { tenant, user, roles }, body }) => {
        const owner = { tenant, user, roles };
        const { name, description = null, metadata, schedule = null, agent } = body;
        const plan = await planOf(
          tx,
          owner,
          { agent, environment_id: "default", budget: null, vault_ids: [], resources: [], initial_events: [] },
          body,
        );
        return createRecord(
          tx,
          owner.tenant,
          "deployment",
          deploymentFields({ name, description, metadata, schedule, plan, owner, paused: false, last_run_at: null }),
        );
      },
    ),
    deployments.list(
      { agent_id: z.string().optional(), status: z.enum(["active", "paused"]).optional() },
      ({ agent_id, status }) => ({ tags: [agent_id && `agent ${agent_id}`, status] }),
    ),
    deployments.retrieve(),
    deployments.update(
      messageBody(services.blobs, jsonBody(fields.partial().extend({ metadata: metadataPatch })), eventsOf),
      async (record, { tx, principal, body }) => {
        const { name, description, schedule } = body;
        const changed = {
          plan: await planOf(tx, principal, record.body.plan, body),
          metadata: patchMetadata(record.body.metadata, body.metadata),
        };
        return updateRecord(
          tx,
          record,
          deploymentFields({ ...record.body, ...given({ name, description, schedule }), ...changed }),
        );
      },
    ),
    setPaused(true),
    setPaused(false),
    post(
      {
        ...deployments.one,
        path: `${deployments.one.path}/run`,
        summary: "Run a deployment now",
        body: jsonBody(NO_BODY),
        response: runs.one.response,
      },
      async ({ tx, principal, record }) =>
        runs.changed(
          tx,
          principal,
          await runDeployment(tx, services, refuseIfArchived(await deployments.lock(tx, record)), null),
          "created",
        ),
    ),
    deployments.archive(),
    runs.list(
      {
        deployment_id: z.string().optional(),
        has_error: flag,
        trigger_type: z.enum(["schedule", "manual"]).optional(),
      },
      ({ deployment_id, has_error, trigger_type }) => ({
        parent: deployment_id,
        tags: [trigger_type, has_error === undefined ? undefined : has_error ? "error" : "ok"],
      }),
    ),
    runs.retrieve(),
  ];
}
