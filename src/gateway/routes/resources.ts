import type { BetaManagedAgentsDeleteSessionResource } from "@anthropic-ai/sdk/resources/beta/sessions/resources";
import { z } from "@hono/zod-openapi";
import type { FileResource } from "../../db/tables/resources.ts";
import { lockVisibleSession } from "../../sessions/manage/find-sessions.ts";
import { addResources, findResource, removeResource } from "../../sessions/manage/resources.ts";
import { sessionOwnerOrAdmin } from "../access.ts";
import { jsonBody } from "../json-body.ts";
import { get, post, type Route, remove } from "../route.ts";
import { asInManagedAgents } from "../wire/fields.ts";
import { encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";
import { addedResource, wireFile, wireResource } from "../wire/resources.ts";

const response = asInManagedAgents("SessionResource");
const all = { path: "/v1/sessions/{session_id}/resources", access: sessionOwnerOrAdmin, response } as const;
const one = { ...all, path: `${all.path}/{resource_id}` } as const;

export const resourceRoutes: Route[] = [
  post(
    { ...all, summary: "Mount a file in a session, from its next turn on", body: jsonBody(addedResource) },
    async ({ tx, principal, session, body }) => {
      const resources = await addResources(tx, await lockVisibleSession(tx, principal, session.id), principal, [body]);
      return wireFile(resources.at(-1) as FileResource);
    },
  ),
  get(
    {
      ...all,
      summary: "List a session's resources",
      query: pageQuery.omit({ order: true }),
      response: pageOf(
        z.object({ type: z.string() }).describe("A file or a memory store, as in the Managed Agents API."),
      ),
    },
    async ({ session: { resources }, query }) => {
      const start = query.page?.position ?? 0;
      const position = start + query.limit;
      return {
        data: resources.slice(start, position).map(wireResource),
        next_page: encodeCursor(position < resources.length ? { position, back: false } : null),
      };
    },
  ),
  get({ ...one, summary: "Get a session's resource" }, async ({ session, params }) =>
    wireFile(findResource(session, params.resource_id)),
  ),
  remove(
    { ...one, summary: "Unmount a file" },
    async ({
      tx,
      principal,
      session,
      params: { resource_id: id },
    }): Promise<BetaManagedAgentsDeleteSessionResource> => {
      await removeResource(tx, await lockVisibleSession(tx, principal, session.id), id);
      return { id, session_resource_id: id, type: "session_resource_deleted" };
    },
  ),
];
