import type { BetaManagedAgentsDeletedSession } from "@anthropic-ai/sdk/resources/beta/sessions/sessions";
import { z } from "@hono/zod-openapi";
import type { PgBoss } from "pg-boss";
import { Definitions } from "../../agents/compute.ts";
import { resolveAgent } from "../../agents/resolve.ts";
import type { Audit } from "../../audit/audit.ts";
import { cancelWaitingCalls } from "../../gate/ledger/close-calls.ts";
import { ownerOf } from "../../sessions/log/inbox.ts";
import { archiveSession } from "../../sessions/manage/archive-session.ts";
import { createSession, refuseUnpriced } from "../../sessions/manage/create-session.ts";
import { deleteSession } from "../../sessions/manage/delete-session.ts";
import { getSession, lockVisibleSession } from "../../sessions/manage/find-sessions.ts";
import { forkSession } from "../../sessions/manage/fork-session.ts";
import { updateSession } from "../../sessions/manage/update-session.ts";
import { anyUser, sessionOwnerOrAdmin } from "../access.ts";
import { eraseResponses } from "../idempotency.ts";
import { jsonBody } from "../json-body.ts";
import { messageBody } from "../message-body.ts";
import { get, post, type Route, remove } from "../route.ts";
import type { Services } from "../services.ts";
import { adminOnlyOnCreate, adminOnlyOnUpdate } from "../wire/admin-only.ts";
import { createSessionBody, updateSessionBody } from "../wire/session-requests.ts";
import { readWireSession, sessionSchema, wireSession } from "../wire/sessions.ts";
import { sessionList } from "./list-sessions.ts";
import { requestRoutes } from "./requests.ts";

const all = { path: "/v1/sessions", access: anyUser, response: sessionSchema } as const;
const one = { path: "/v1/sessions/{session_id}", access: sessionOwnerOrAdmin, response: sessionSchema } as const;

export function sessionRoutes(services: Services): Route[] {
  const {
    catalog,
    db: { boss },
    audit,
    blobs,
  } = services;
  const createBody = messageBody(blobs, jsonBody(createSessionBody, adminOnlyOnCreate), (body) => body.initial_events);
  const create = post(
    {
      ...all,
      summary: "Create a session",
      body: createBody,
      prepare: ({ principal, body }) => new Definitions(services, principal).forNewSession(body.agent),
    },
    async ({ tx, principal, prepared: computed, body: { title = null, budget = null, ...body } }) =>
      wireSession(
        await createSession(tx, { catalog, boss }, principal, { ...body, title, budget, computed }),
        principal,
      ),
  );
  const update = post(
    {
      ...one,
      summary: "Change a session's title, metadata, budget or vaults",
      body: jsonBody(updateSessionBody, adminOnlyOnUpdate),
    },
    async ({ tx, principal, session, body }) => {
      if (body.budget) refuseUnpriced(catalog, resolveAgent(catalog, session));
      await updateSession(tx, boss, await lockVisibleSession(tx, principal, session.id), body);
      return readWireSession(tx, await getSession(tx, principal, session.id), principal);
    },
  );
  return [
    create,
    sessionList,
    retrieve,
    update,
    fork(services),
    archive(audit, boss),
    destroy(audit),
    ...requestRoutes(services),
  ];
}

const retrieve = get({ ...one, summary: "Get a session" }, async ({ queries, session, principal }) =>
  readWireSession(queries, session, principal),
);

const fork = (services: Services): Route =>
  post(
    {
      ...one,
      path: `${one.path}/fork`,
      summary: "Copy an idle session's history and files into a new one",
      body: jsonBody(z.strictObject({})),
      async prepare({ queries, principal, session }) {
        const owner = principal.user === session.user_id ? principal : await ownerOf(queries, session);
        await new Definitions(services, owner).refuseUnavailable(session.agent_id);
      },
    },
    async ({ tx, principal, session }) =>
      readWireSession(tx, await forkSession(tx, await lockVisibleSession(tx, principal, session.id)), principal),
  );

const archive = (audit: Audit, boss: PgBoss): Route =>
  post(
    { ...one, path: `${one.path}/archive`, summary: "Archive a session", body: jsonBody(z.strictObject({})) },
    async ({ tx, principal, session }) => {
      const locked = await lockVisibleSession(tx, principal, session.id);
      await cancelWaitingCalls({ tx, audit }, session.id, "session");
      return readWireSession(tx, await archiveSession(tx, boss, locked), principal);
    },
  );

const destroy = (audit: Audit): Route =>
  remove(
    { ...one, summary: "Delete a session", response: z.object({ id: z.string(), type: z.literal("session_deleted") }) },
    async ({ tx, principal, session }): Promise<BetaManagedAgentsDeletedSession> => {
      const locked = await lockVisibleSession(tx, principal, session.id);
      await cancelWaitingCalls({ tx, audit }, session.id, "session");
      await deleteSession(tx, locked);
      await eraseResponses(tx, session.id);
      return { id: session.id, type: "session_deleted" };
    },
  );
