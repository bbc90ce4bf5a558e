import { z } from "@hono/zod-openapi";
import { Refusal } from "../../db/refusal.ts";
import { listSessions, listSessionsByActivity } from "../../sessions/manage/find-sessions.ts";
import { anyUser } from "../access.ts";
import { get } from "../route.ts";
import { validate } from "../validate.ts";
import { flag } from "../wire/fields.ts";
import { createdAtQuery, createdAtRange, pageOf, pageQuery } from "../wire/paging.ts";
import { activityCursor, encodeSessionCursor } from "../wire/session-cursor.ts";
import { lastOutcome, readWireSessions, sessionSchema, sessionStatus } from "../wire/sessions.ts";

const MAX_SEARCH_CHARS = 200;
/** Each word is one more pass over the messages. */
const MAX_SEARCH_WORDS = 10;

const search = z
  .string()
  .max(MAX_SEARCH_CHARS)
  .transform((text) => text.split(/\s+/).filter(Boolean))
  .refine((words) => words.length <= MAX_SEARCH_WORDS, `Search for at most ${MAX_SEARCH_WORDS} words.`);

const listSessionsQuery = z.object({
  ...pageQuery.shape,
  ...createdAtQuery.shape,
  page: z.string().optional(),
  order_by: z.enum(["created_at", "updated_at"]).default("created_at"),
  user: z.string().optional().describe("Only this user's. Anyone but an admin sees only their own in any case."),
  search: search.optional().describe("Words that must each be in the title or in a message's text, in any case."),
  agent_id: z.string().optional(),
  agent_version: z.coerce
    .number()
    .int()
    .min(1)
    .max(2 ** 31 - 1)
    .optional(),
  "statuses[]": z.array(sessionStatus).optional(),
  "last_outcomes[]": z.array(lastOutcome).optional(),
  include_archived: flag,
  deployment_id: z.string().optional(),
  memory_store_id: z.string().optional(),
});

/** Each order has its own kind of cursor. */
function pageIn<Cursor>(cursor: z.ZodType<Cursor>, page: string | undefined): Cursor | undefined {
  return validate(z.object({ page: cursor }), { page }, "query parameter").page;
}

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
      userId: query.user,
      words: query.search,
      deploymentId: query.deployment_id,
      agentId: query.agent_id,
      agentVersion: query.agent_version,
      statuses: query["statuses[]"],
      outcomes: query["last_outcomes[]"],
      created: createdAtRange(query),
      includeArchived: query.include_archived ?? false,
    };
    const { rows, next, previous } =
      query.order_by === "updated_at"
        ? await listSessionsByActivity(queries, principal, filter, {
            ...query,
            page: pageIn(activityCursor.optional(), query.page),
          })
        : await listSessions(queries, principal, filter, { ...query, page: pageIn(pageQuery.shape.page, query.page) });
    return {
      data: await readWireSessions(queries, rows, principal),
      next_page: encodeSessionCursor(next),
      prev_page: encodeSessionCursor(previous),
    };
  },
);
