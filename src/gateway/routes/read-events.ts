// Reading a session's log, as the session's stream or as that of one of its threads.
import { z } from "@hono/zod-openapi";
import type { Queries } from "../../db/database.ts";
import { MAX_PAGE_BYTES } from "../../db/page.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { seqBefore } from "../../sessions/log/early-events.ts";
import { findEventSeq, listEvents } from "../../sessions/log/list-events.ts";
import { canSee } from "../../sessions/manage/find-sessions.ts";
import type { Session } from "../../sessions/session.ts";
import { onStream } from "../../sessions/threads/views.ts";
import { findSessionToRead } from "../access.ts";
import type { Http } from "../context.ts";
import { eventFrames } from "../stream/event-frames.ts";
import type { OpenStreams } from "../stream/open-streams.ts";
import { quote } from "../validate.ts";
import { EVENT_TYPES } from "../wire/event-types.ts";
import { type eventSchema, wireEvent } from "../wire/events.ts";
import { createdAtQuery, createdAtRange, encodeCursor, longLimit, pageQuery } from "../wire/paging.ts";

export const listQuery = z.object({
  ...createdAtQuery.shape,
  limit: longLimit.default(100),
  order: z.enum(["asc", "desc"]).default("asc"),
  page: pageQuery.shape.page.refine((cursor) => !cursor?.back, "This cursor is from another list. Pass next_page."),
  "types[]": z.array(z.enum(EVENT_TYPES)).optional(),
});

export const streamQuery = z.object({
  "event_deltas[]": z.array(z.enum(["agent.message", "agent.thinking"])).default([]),
});

interface Reading<Query> {
  queries: Queries;
  principal: Principal;
  session: Session;
  query: z.output<Query>;
  http: Http;
}

export async function readEvents(
  { queries, session, query }: Reading<typeof listQuery>,
  thread?: string,
): Promise<{ data: z.output<typeof eventSchema>[]; next_page: string | null }> {
  const page = await listEvents(queries, session.id, {
    after: query.page?.position,
    order: query.order,
    limit: query.limit,
    maxBytes: MAX_PAGE_BYTES,
    types: query["types[]"],
    processed: createdAtRange(query),
    only: onStream(thread),
  });
  const last = page.more && page.events.at(-1);
  return {
    data: page.events.map((event) => wireEvent(event, thread)),
    next_page: last ? encodeCursor({ position: last.seq, back: false }) : null,
  };
}

export async function streamEvents(
  streams: OpenStreams,
  { queries, principal, session, query, http }: Reading<typeof streamQuery>,
  thread?: string,
): Promise<Response> {
  const lastEventId = http.req.header("last-event-id");
  const after = await startingPoint(queries, session, lastEventId);
  // A stream must not keep the session's row, which holds its whole agent.
  const [sessionId, isTheirs] = [session.id, canSee(principal, session)];
  const mayRead = async (): Promise<boolean> =>
    (await http.var.stillValid()) &&
    (isTheirs || (await findSessionToRead(queries, principal, sessionId)) !== undefined);
  const [previews, midTurn] = [query["event_deltas[]"], session.turn !== null];
  const dialect = eventFrames(lastEventId, thread);
  return streams.open(http, principal, { sessionId, thread, after, previews, midTurn, dialect, mayRead });
}

async function startingPoint(queries: Queries, session: Session, lastEventId: string | undefined): Promise<number> {
  if (!lastEventId) return session.last_seq;
  const before = seqBefore(lastEventId);
  if (before !== undefined && before <= session.last_seq) return before;
  const seq = await findEventSeq(queries, session.id, lastEventId);
  if (seq !== undefined) return seq;
  throw new Refusal(
    "invalid",
    `Last-Event-ID ${quote(lastEventId)} is not an event of this session. Send the id of the last event you received.`,
  );
}
