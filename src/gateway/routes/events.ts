import { z } from "@hono/zod-openapi";
import type { Blobs } from "../../db/blobs/blobs.ts";
import { expectMessage } from "../../sessions/dispatch/warming.ts";
import { canSee } from "../../sessions/manage/find-sessions.ts";
import { sendAtOnce } from "../../sessions/messages/follow-up.ts";
import { sessionOwnerOrApprover } from "../access.ts";
import { jsonBody } from "../json-body.ts";
import { messageBody } from "../message-body.ts";
import type { Receiver } from "../receive.ts";
import { get, post, type Route } from "../route.ts";
import type { OpenStreams } from "../stream/open-streams.ts";
import { adminOnlyOnSend } from "../wire/admin-only.ts";
import { hasEdit } from "../wire/confirmations.ts";
import { eventSchema, MAX_EVENTS_PER_SEND, userEvent, wireEvent } from "../wire/events.ts";
import { pageOf } from "../wire/paging.ts";
import { listQuery, readEvents, streamEvents, streamQuery } from "./read-events.ts";

const events = { path: "/v1/sessions/{session_id}/events", access: sessionOwnerOrApprover("now") } as const;

const sendBody = z.strictObject({
  events: z.array(userEvent).min(1, "The list is empty. Send at least one event.").max(MAX_EVENTS_PER_SEND),
});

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
        return stored ? { data: stored.map((event) => wireEvent(event)) } : undefined;
      },
      prepare: ({ queries, principal, body }) => prepare(queries, principal, body.events),
    },
    async ({ tx, principal, session, body, prepared }) => ({
      data: (await receive(tx, principal, session.id, body.events, prepared)).map((event) => wireEvent(event)),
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
    async (input) => {
      await expectMessage(input.queries, input.session);
      return streamEvents(streams, input);
    },
  );
  return [send, list, stream];
}

const list = get(
  { ...events, summary: "List a session's events", query: listQuery, response: pageOf(eventSchema) },
  (input) => readEvents(input),
);
