import { z } from "@hono/zod-openapi";
import type { Blobs } from "../../db/blobs/blobs.ts";
import type { Queries } from "../../db/database.ts";
import { MAX_PAGE_BYTES } from "../../db/page.ts";
import { Refusal } from "../../db/refusal.ts";
import { expectMessage } from "../../sessions/dispatch/warming.ts";
import { seqBefore } from "../../sessions/log/early-events.ts";
import { findEventSeq, listEvents } from "../../sessions/log/list-events.ts";
import { canSee } from "../../sessions/manage/find-sessions.ts";
import { sendAtOnce } from "../../sessions/messages/follow-up.ts";
import type { Session } from "../../sessions/session.ts";
import { findSessionToRead, sessionOwnerOrApprover } from "../access.ts";
import { jsonBody } from "../json-body.ts";
import { messageBody } from "../message-body.ts";
import type { Receiver } from "../receive.ts";
import { get, post, type Route } from "../route.ts";
import { eventFrames } from "../stream/event-frames.ts";
import type { OpenStreams } from "../stream/open-streams.ts";
import { quote } from "../validate.ts";
import { adminOnlyOnSend } from "../wire/admin-only.ts";
import { hasEdit } from "../wire/confirmations.ts";
import { EVENT_TYPES } from "../wire/event-types.ts";
import { eventSchema, MAX_EVENTS_PER_SEND, userEvent, wireEvent } from "../wire/events.ts";
import { createdAtQuery, createdAtRange, encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";

const events = { path: "/v1/sessions/{session_id}/events", access: sessionOwnerOrApprover("now") } as const;

const sendBody = z.strictObject({
  events: z.array(userEvent).min(1, "The list is empty. Send at least one event.").max(MAX_EVENTS_PER_SEND),
});

const listQuery = z.object({
  ...createdAtQuery.shape,
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  order: z.enum(["asc", "desc"]).default("asc"),
  page: pageQuery.shape.page.refine((cursor) => !cursor?.back, "This cursor is from another list. Pass next_page."),
  "types[]": z.array(z.enum(EVENT_TYPES)).optional(),
});

const streamQuery = z.object({ "event_deltas[]": z.array(z.enum(["agent.message", "agent.thinking"])).default([]) });

export function eventRoutes({ prepare, receive }: Receiver, streams: OpenStreams, blobs: Blobs): Route[] {
  const json = jsonBody(sendBody, adminOnlyOnSend, (body) => body.events.some(hasEdit));
  const send = post(
    {
      ...events,
      access: sessionOwnerOrApprover("ever"),
      summary: "Send events to a session",
      body: messageBody(blobs, json, (body) => body.events),
      response: z.object({ data: z.array(eventSchema) }),
      async atOnce({ queries, principal, session, body }) {
        const stored = canSee(principal, session) && (await sendAtOnce(queries, session, principal, body.events));
        return stored ? { data: stored.map(wireEvent) } : undefined;
      },
      prepare: ({ queries, principal, body }) => prepare(queries, principal, body.events),
    },
    async ({ tx, principal, session, body, prepared }) => ({
      data: (await receive(tx, principal, session.id, body.events, prepared)).map(wireEvent),
    }),
  );

  const stream = get(
    {
      ...events,
      path: `${events.path}/stream`,
      summary: "Follow a session's events from now, or from after the Last-Event-ID header",
      query: streamQuery,
      response: eventSchema,
      mediaType: "text/event-stream",
    },
    async ({ queries, principal, session, query, http }) => {
      await expectMessage(queries, session);
      const lastEventId = http.req.header("last-event-id");
      const after = await startingPoint(queries, session, lastEventId);
      // A stream must not keep the session's row, which holds its whole agent.
      const [sessionId, isTheirs] = [session.id, canSee(principal, session)];
      const mayRead = async (): Promise<boolean> =>
        (await http.var.stillValid()) &&
        (isTheirs || (await findSessionToRead(queries, principal, sessionId)) !== undefined);
      const [previews, midTurn] = [query["event_deltas[]"], session.turn !== null];
      const dialect = eventFrames(lastEventId);
      return streams.open(http, principal, { sessionId, after, previews, midTurn, dialect, mayRead });
    },
  );
  return [send, list, stream];
}

const list = get(
  { ...events, summary: "List a session's events", query: listQuery, response: pageOf(eventSchema) },
  async ({ queries, session, query }) => {
    const page = await listEvents(queries, session.id, {
      after: query.page?.position,
      order: query.order,
      limit: query.limit,
      maxBytes: MAX_PAGE_BYTES,
      types: query["types[]"],
      processed: createdAtRange(query),
    });
    const last = page.more && page.events.at(-1);
    return {
      data: page.events.map(wireEvent),
      next_page: last ? encodeCursor({ position: last.seq, back: false }) : null,
    };
  },
);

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
