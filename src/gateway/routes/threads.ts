import { z } from "@hono/zod-openapi";
import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { readPage } from "../../db/page.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { archiveThread } from "../../gate/ledger/stop-thread.ts";
import { lockVisibleSession } from "../../sessions/manage/find-sessions.ts";
import type { Session } from "../../sessions/session.ts";
import { getThread, primaryCounts, THREAD_COLUMNS } from "../../sessions/threads/thread.ts";
import { sessionOwnerOrAdmin, sessionOwnerOrApprover } from "../access.ts";
import { jsonBody } from "../json-body.ts";
import { get, post, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import type { OpenStreams } from "../stream/open-streams.ts";
import { eventSchema } from "../wire/events.ts";
import { encodeCursor, pageOf } from "../wire/paging.ts";
import {
  childStatuses,
  primaryStatus,
  threadSchema,
  threadStatus,
  wirePrimaryThread,
  wireThread,
} from "../wire/threads.ts";
import { listQuery, readEvents, streamEvents, streamQuery } from "./read-events.ts";

type WireThread = z.output<typeof threadSchema>;

const one = { path: "/v1/sessions/{session_id}/threads/{thread_id}", access: sessionOwnerOrAdmin } as const;
/** An approver may read events. A thread itself shows its agent's prompt and servers, as the session does. */
const readsEvents = sessionOwnerOrApprover("now");

export function threadRoutes({ audit, db }: Services, streams: OpenStreams): Route[] {
  const archive = post(
    {
      ...one,
      path: `${one.path}/archive`,
      summary: "Archive a thread",
      body: jsonBody(z.strictObject({})),
      response: threadSchema,
    },
    async ({ tx, principal, params }) => {
      const session = await lockVisibleSession(tx, principal, params.session_id);
      const thread = await getThread(tx, session, params.thread_id);
      if (!thread) throw new Refusal("invalid", "The primary thread is the session itself. Archive the session.");
      await archiveThread({ tx, audit }, db.boss, session, thread);
      return readThread(tx, session, thread.id, principal);
    },
  );

  const stream = get(
    {
      path: `${one.path}/stream`,
      access: readsEvents,
      summary: "Follow a thread's events from now, or from after the Last-Event-ID header",
      query: streamQuery,
      response: eventSchema,
      mediaType: "text/event-stream",
    },
    async (input) =>
      streamEvents(streams, input, (await getThread(input.queries, input.session, input.params.thread_id))?.id),
  );
  return [list, retrieve, archive, events, stream];
}

const list = get(
  {
    path: "/v1/sessions/{session_id}/threads",
    access: sessionOwnerOrAdmin,
    summary: "List a session's threads: the primary, then the others as they began",
    query: listQuery.pick({ limit: true, page: true }).extend({ "statuses[]": z.array(threadStatus).optional() }),
    response: pageOf(threadSchema),
  },
  async ({ queries, session, principal, query: { limit, page, "statuses[]": wanted = threadStatus.options } }) => {
    const first = !page && wanted.includes(primaryStatus(session));
    const primary = first ? [wirePrimaryThread(session, await primaryCounts(queries, session.id), principal)] : [];
    const { archived, running, idle } = childStatuses(session);
    const status = sql`case when archived_at is not null then ${archived} when running_since is null then ${idle} else ${running} end`;
    const matching = queries
      .selectFrom("threads")
      .select(THREAD_COLUMNS)
      .where("session_id", "=", session.id)
      .where(sql<boolean>`${status} = any(${wanted}::text[])`);
    const { rows, next } = await readPage(queries, matching, { limit, order: "asc", page });
    const shown = rows.slice(0, limit - primary.length);
    const more = next || shown.length < rows.length;
    return {
      data: [...primary, ...shown.map((thread) => wireThread(session, thread))],
      next_page: more ? encodeCursor({ position: shown.at(-1)?.position ?? 0, back: false }) : null,
    };
  },
);

const retrieve = get({ ...one, summary: "Get a thread", response: threadSchema }, (input) =>
  readThread(input.queries, input.session, input.params.thread_id, input.principal),
);

const events = get(
  {
    path: `${one.path}/events`,
    access: readsEvents,
    summary: "List a thread's events",
    query: listQuery,
    response: pageOf(eventSchema),
  },
  async (input) => readEvents(input, (await getThread(input.queries, input.session, input.params.thread_id))?.id),
);

async function readThread(queries: Queries, session: Session, id: string, viewer: Principal): Promise<WireThread> {
  const thread = await getThread(queries, session, id);
  return thread
    ? wireThread(session, thread)
    : wirePrimaryThread(session, await primaryCounts(queries, session.id), viewer);
}
