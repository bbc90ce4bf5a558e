import type { BetaManagedAgentsDeploymentRun } from "@anthropic-ai/sdk/resources/beta/deployment-runs";
import type { BetaManagedAgentsDeployment } from "@anthropic-ai/sdk/resources/beta/deployments";
import { z } from "@hono/zod-openapi";
import { Definitions } from "../../agents/compute.ts";
import type { RecordBodies, SessionPlan } from "../../db/tables/records.ts";
import type { Computed } from "../../db/tables/sessions.ts";
import type { Message } from "../../sessions/log/events.ts";
import {
  deploymentFields,
  prepareRun,
  rehearse,
  runDeployment,
  upcomingRuns,
} from "../../sessions/manage/deployments.ts";
import { patchMetadata } from "../../sessions/manage/metadata.ts";
import { budgetOf } from "../../sessions/spend/usage-totals.ts";
import { createRecord, refuseIfArchived, type Stored, updateRecord } from "../../tenants/records.ts";
import { type Change, Collection, timesOf } from "../collection.ts";
import { jsonBody } from "../json-body.ts";
import { messageBody } from "../message-body.ts";
import { post, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import { flag, given, metadata, metadataPatch, reference, text } from "../wire/fields.ts";
import { resources, wireWanted } from "../wire/resources.ts";
import { asyncTools, budget, initialEvents, plainAgent, vaultIds } from "../wire/session-requests.ts";
import { wireAsyncTools } from "../wire/sessions.ts";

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
  async_tools: asyncTools,
  budget,
  environment_id: reference.optional(),
  initial_events: initialEvents.min(1),
  resources: resources.nullish(),
  vault_ids: vaultIds.nullish(),
});
const createBody = fields.extend({ metadata });
const updateBody = fields.partial().extend({ metadata: metadataPatch });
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
    async_tools: wireAsyncTools(plan.async_tools),
    agent: { type: "agent", id: plan.agent.id, version: plan.agent.version },
    environment_id: plan.environment_id,
    initial_events: plan.initial_events as Message[],
    resources: plan.resources.map(wireWanted),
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
    { tx, principal: admin, body, prepared }: Change<Partial<z.output<typeof fields>>, Computed>,
    old: SessionPlan,
  ): Promise<RecordBodies["deployment"]["plan"]> => {
    const { agent, async_tools, environment_id, budget, initial_events, resources, vault_ids } = body;
    const plan = {
      ...old,
      ...given({
        agent,
        async_tools,
        environment_id,
        budget,
        initial_events,
        resources: resources === null ? [] : resources,
        vault_ids: vault_ids === null ? [] : vault_ids,
      }),
    };
    return { ...plan, agent: { id: plan.agent.id, version: await rehearse(tx, services, admin, plan, prepared) } };
  };
  const eventsOf = (body: Partial<z.output<typeof fields>>): Message[] => body.initial_events ?? [];
  const setPaused = (paused: boolean): Route =>
    deployments.update(
      NO_BODY,
      (record, { tx }) => updateRecord(tx, record, deploymentFields({ ...record.body, paused })),
      { action: paused ? "pause" : "unpause" },
    );

  return [
    deployments.create<z.output<typeof createBody>, Computed>(
      messageBody(services.blobs, jsonBody(createBody), eventsOf),
      async (change) => {
        const {
          tx,
          principal: { tenant, user, roles },
          body,
        } = change;
        const owner = { tenant, user, roles };
        const { name, description = null, metadata, schedule = null, agent } = body;
        const plan = await planOf(change, {
          agent,
          environment_id: "default",
          budget: null,
          vault_ids: [],
          resources: [],
          initial_events: [],
        });
        return createRecord(
          tx,
          owner.tenant,
          "deployment",
          deploymentFields({ name, description, metadata, schedule, plan, owner, paused: false, last_run_at: null }),
        );
      },
      ({ principal, body }) => new Definitions(services, principal).forNewSession(body.agent),
    ),
    deployments.list(
      { agent_id: z.string().optional(), status: z.enum(["active", "paused"]).optional() },
      ({ agent_id, status }) => ({ tags: [agent_id && `agent ${agent_id}`, status] }),
    ),
    deployments.retrieve(),
    deployments.update<z.output<typeof updateBody>, Computed>(
      messageBody(services.blobs, jsonBody(updateBody), eventsOf),
      async (record, change) => {
        const { tx, body } = change;
        const { name, description, schedule } = body;
        const changed = {
          plan: await planOf(change, record.body.plan),
          metadata: patchMetadata(record.body.metadata, body.metadata),
        };
        return updateRecord(
          tx,
          record,
          deploymentFields({ ...record.body, ...given({ name, description, schedule }), ...changed }),
        );
      },
      {
        prepare: ({ record: { body: stored }, body }) =>
          new Definitions(services, stored.owner).forNewSession(body.agent ?? stored.plan.agent),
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
        prepare: ({ record }) => prepareRun(services, record.body),
      },
      async ({ tx, principal, record, prepared }) =>
        runs.changed(
          tx,
          principal,
          await runDeployment(tx, services, refuseIfArchived(await deployments.lock(tx, record)), prepared, null),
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
