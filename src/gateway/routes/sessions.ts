import type { BetaManagedAgentsDeletedSession } from "@anthropic-ai/sdk/resources/beta/sessions/sessions";
import { z } from "@hono/zod-openapi";
import { type Agent, modelsOf } from "../../agents/agent.ts";
import type { Audit } from "../../audit/audit.ts";
import { Refusal } from "../../db/refusal.ts";
import { cancelWaitingCalls } from "../../gate/receive-events.ts";
import { archiveSession } from "../../sessions/archive-session.ts";
import { createSession } from "../../sessions/create-session.ts";
import { deleteSession } from "../../sessions/delete-session.ts";
import { getSession, listSessions, lockVisibleSession } from "../../sessions/find-sessions.ts";
import { forkSession } from "../../sessions/fork-session.ts";
import { sendEvents } from "../../sessions/send-events.ts";
import { updateSession } from "../../sessions/update-session.ts";
import { unpriced } from "../../tenants/prices.ts";
import { keepTenant } from "../../tenants/tenants.ts";
import { anyUser, sessionOwnerOrAdmin } from "../access.ts";
import { eraseResponses } from "../idempotency.ts";
import { jsonBody } from "../json-body.ts";
import { get, post, type Route, remove } from "../route.ts";
import type { Services } from "../services.ts";
import { quote } from "../validate.ts";
import { adminOnlyOnCreate, adminOnlyOnUpdate } from "../wire/admin-only.ts";
import { createdAtRange, encodeCursor, pageOf } from "../wire/paging.ts";
import { createSessionBody, listSessionsQuery, updateSessionBody } from "../wire/session-requests.ts";
import { sessionSchema, wireSession } from "../wire/sessions.ts";

const all = { path: "/v1/sessions", access: anyUser, response: sessionSchema } as const;
const one = { path: "/v1/sessions/{session_id}", access: sessionOwnerOrAdmin, response: sessionSchema } as const;

export function sessionRoutes({ agents, db: { boss }, audit, prices }: Services): Route[] {
  const refuseUnpriced = (agent: Agent | undefined): void => {
    const problem = agent && unpriced(prices, modelsOf(agent));
    if (problem) throw new Refusal("invalid", problem);
  };

  const create = post(
    { ...all, summary: "Create a session", body: jsonBody(createSessionBody, adminOnlyOnCreate) },
    async ({ tx, principal, body }) => {
      const {
        environment_id: environmentId,
        title = null,
        budget = null,
        team = null,
        metadata,
        initial_events: events,
      } = body;
      const agent = findAgent(agents, body.agent);
      if (environmentId !== "default") {
        throw new Refusal(
          "not_found",
          `There is no environment ${quote(environmentId)}. Use "default", or leave it out.`,
        );
      }
      const { limits } = await keepTenant(tx, principal.tenant);
      if (budget !== null || limits.usd_per_month !== undefined) refuseUnpriced(agent);
      const session = await createSession(tx, principal, { agent, environmentId, title, metadata, budget, team });
      if (events.length === 0) return wireSession(session);
      await sendEvents(tx, boss, session, principal, events);
      return wireSession(await getSession(tx, principal, session.id));
    },
  );
  const update = post(
    {
      ...one,
      summary: "Change a session's title, metadata or budget",
      body: jsonBody(updateSessionBody, adminOnlyOnUpdate),
    },
    async ({ tx, principal, session, body }) => {
      if (body.budget) refuseUnpriced(agents.get(session.agent_id));
      await updateSession(tx, boss, await lockVisibleSession(tx, principal, session.id), body);
      return wireSession(await getSession(tx, principal, session.id));
    },
  );
  return [create, list, retrieve, update, fork, archive(audit), destroy(audit)];
}

function findAgent(agents: ReadonlyMap<string, Agent>, { id, version }: { id: string; version?: number }): Agent {
  const agent = agents.get(id);
  if (!agent)
    throw new Refusal("not_found", `There is no agent ${quote(id)}. Use a key of "agents" in the server's config.`);
  if (version === undefined || version === agent.version) return agent;
  throw new Refusal(
    "not_found",
    `The agent ${quote(id)} has no version ${version}. Use ${agent.version}, or leave it out.`,
  );
}

const list = get(
  {
    ...all,
    summary: "List sessions",
    query: listSessionsQuery,
    response: pageOf(sessionSchema).extend({ prev_page: z.string().nullable() }),
  },
  async ({ queries, principal, query }) => {
    if (query.agent_version !== undefined && query.agent_id === undefined) {
      throw new Refusal("invalid", "agent_version applies only together with agent_id. Give both.");
    }
    // No session comes from a deployment or has a memory store.
    if (query.deployment_id !== undefined || query.memory_store_id !== undefined) {
      return { data: [], next_page: null, prev_page: null };
    }
    const filter = {
      agentId: query.agent_id,
      agentVersion: query.agent_version,
      statuses: query["statuses[]"],
      created: createdAtRange(query),
      includeArchived: query.include_archived ?? false,
    };
    const { rows, next, previous } = await listSessions(queries, principal, filter, query);
    return { data: rows.map(wireSession), next_page: encodeCursor(next), prev_page: encodeCursor(previous) };
  },
);

const retrieve = get({ ...one, summary: "Get a session" }, async ({ session }) => wireSession(session));

const fork = post(
  {
    ...one,
    path: `${one.path}/fork`,
    summary: "Copy an idle session's history and files into a new one",
    body: jsonBody(z.strictObject({})),
  },
  async ({ tx, principal, session }) =>
    wireSession(await forkSession(tx, await lockVisibleSession(tx, principal, session.id))),
);

const archive = (audit: Audit): Route =>
  post(
    { ...one, path: `${one.path}/archive`, summary: "Archive a session", body: jsonBody(z.strictObject({})) },
    async ({ tx, principal, session }) => {
      const locked = await lockVisibleSession(tx, principal, session.id);
      await cancelWaitingCalls({ tx, audit }, session.id);
      return wireSession(await archiveSession(tx, locked));
    },
  );

const destroy = (audit: Audit): Route =>
  remove(
    { ...one, summary: "Delete a session", response: z.object({ id: z.string(), type: z.literal("session_deleted") }) },
    async ({ tx, principal, session }): Promise<BetaManagedAgentsDeletedSession> => {
      const locked = await lockVisibleSession(tx, principal, session.id);
      await cancelWaitingCalls({ tx, audit }, session.id);
      await deleteSession(tx, locked);
      await eraseResponses(tx, session.id);
      return { id: session.id, type: "session_deleted" };
    },
  );
