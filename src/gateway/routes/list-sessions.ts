import { z } from "@hono/zod-openapi";
import { Refusal } from "../../db/refusal.ts";
import { listSessions } from "../../sessions/manage/find-sessions.ts";
import { anyUser } from "../access.ts";
import { get } from "../route.ts";
import { flag } from "../wire/fields.ts";
import { createdAtQuery, createdAtRange, encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";
import { sessionSchema, sessionStatus, wireSession } from "../wire/sessions.ts";

const listSessionsQuery = z.object({
  ...pageQuery.shape,
  ...createdAtQuery.shape,
  agent_id: z.string().optional(),
  agent_version: z.coerce
    .number()
    .int()
    .min(1)
    .max(2 ** 31 - 1)
    .optional(),
  "statuses[]": z.array(sessionStatus).optional(),
  include_archived: flag,
  deployment_id: z.string().optional(),
  memory_store_id: z.string().optional(),
});

export const sessionList = get(
  {
    path: "/v1/sessions",
    access: anyUser,
    summary: "List sessions",
    query: listSessionsQuery,
    response: pageOf(sessionSchema).extend({ prev_page: z.string().nullable() }),
  },
  async ({ queries, principal, query }) => {
    if (query.agent_version !== undefined && query.agent_id === undefined) {
      throw new Refusal("invalid", "agent_version applies only together with agent_id. Give both.");
    }
    // No session has a memory store.
    if (query.memory_store_id !== undefined) {
      return { data: [], next_page: null, prev_page: null };
    }
    const filter = {
      deploymentId: query.deployment_id,
      agentId: query.agent_id,
      agentVersion: query.agent_version,
      statuses: query["statuses[]"],
      created: createdAtRange(query),
      includeArchived: query.include_archived ?? false,
    };
    const { rows, next, previous } = await listSessions(queries, principal, filter, query);
    return {
      data: rows.map((row) => wireSession(row, principal)),
      next_page: encodeCursor(next),
      prev_page: encodeCursor(previous),
    };
  },
);
