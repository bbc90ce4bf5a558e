import type { BetaManagedAgentsSession } from "@anthropic-ai/sdk/resources/beta/sessions/sessions";
import { z } from "@hono/zod-openapi";
import { OUTCOME_NAMES } from "../../clients/outcomes.ts";
import type { Queries } from "../../db/database.ts";
import type { AgentSpec } from "../../db/tables/records.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { lastOutcomes } from "../../sessions/manage/last-outcome.ts";
import type { Session } from "../../sessions/session.ts";
import { budgetOf, usageTotals } from "../../sessions/spend/usage-totals.ts";
import { isAdmin } from "../../tenants/roles.ts";
import { wireSpec } from "./agents.ts";
import { wireResource } from "./resources.ts";

export const sessionStatus = z.enum(["idle", "running", "rescheduling", "terminated"]);

export const lastOutcome = z.enum(OUTCOME_NAMES);

export const sessionSchema = z
  .object({
    id: z.string(),
    type: z.literal("session"),
    status: sessionStatus,
    last_outcome: lastOutcome.nullable().describe("Null for a session that has not run yet, or is at work."),
    title: z.string().nullable(),
    user: z.string(),
    team: z.string().nullable(),
    metadata: z.record(z.string(), z.string()),
    environment_id: z.string(),
    revision: z.string().nullable().describe("A hash of the prompt, model and tools that the model last got."),
    agent: z.object({
      id: z.string(),
      version: z.number(),
      name: z.string(),
      description: z.string().nullable(),
      model: z.object({ id: z.string() }),
      system: z.string().nullable(),
      tools: z.array(z.object({ type: z.string() })),
    }),
    usage: z
      .object({ input_tokens: z.number(), output_tokens: z.number(), cache_read_input_tokens: z.number() })
      .partial(),
    stats: z.object({ active_seconds: z.number(), duration_seconds: z.number() }).partial(),
    created_at: z.string(),
    updated_at: z.string(),
    archived_at: z.string().nullable(),
  })
  .openapi("Session", { description: "Also has every other field of a Managed Agents session." });

/** The stored agent, which events carry too, never holds a computed prompt. */
function agentFor(viewer: Principal, { agent, computed }: Session): AgentSpec {
  const shown = isAdmin(viewer) && agent.overrides?.system === undefined ? computed?.system : undefined;
  return { ...agent, system: agent.system ?? shown ?? null };
}

type WireSession = BetaManagedAgentsSession &
  Pick<z.output<typeof sessionSchema>, "user" | "team" | "revision" | "last_outcome">;

export async function readWireSessions(
  queries: Queries,
  sessions: Session[],
  viewer: Principal,
): Promise<WireSession[]> {
  const outcomes = await lastOutcomes(
    queries,
    sessions.map(({ id }) => id),
  );
  return sessions.map((session) => ({
    ...wireSession(session, viewer),
    last_outcome: lastOutcome.nullable().parse(outcomes.get(session.id) ?? null),
  }));
}

export async function readWireSession(queries: Queries, session: Session, viewer: Principal): Promise<WireSession> {
  return (await readWireSessions(queries, [session], viewer))[0] as WireSession;
}

/** With no outcome, as is right for a new session. */
export function wireSession(session: Session, viewer: Principal): WireSession {
  const usage = usageTotals(session);
  const end = session.status === "terminated" ? session.updated_at.getTime() : Date.now();
  return {
    id: session.id,
    type: "session",
    status: session.status,
    last_outcome: null,
    title: session.title,
    user: session.user_id,
    team: session.team,
    metadata: session.metadata,
    environment_id: session.environment_id,
    agent: wireSpec(session.agent_id, session.agent_version, agentFor(viewer, session)),
    revision: session.revision,
    usage,
    stats: {
      active_seconds: usage.active_seconds,
      duration_seconds: Math.max(0, end - session.created_at.getTime()) / 1000,
    },
    async_tools: wireAsyncTools(session.async_tools),
    budget: budgetOf(session.budget_cents),
    deployment_id: session.deployment_id,
    outcome_evaluations: [],
    resources: session.resources.map(wireResource),
    vault_ids: session.vault_ids,
    created_at: session.created_at.toISOString(),
    updated_at: session.updated_at.toISOString(),
    archived_at: session.archived_at?.toISOString() ?? null,
  };
}

export function wireAsyncTools(enabled: boolean | undefined): BetaManagedAgentsSession["async_tools"] {
  return { type: enabled ? "enabled" : "disabled" };
}
