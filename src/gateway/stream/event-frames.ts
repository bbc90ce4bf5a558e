import type { BetaManagedAgentsStreamSessionEvents } from "@anthropic-ai/sdk/resources/beta/sessions/events";
import { newEventId } from "../../sessions/log/append-events.ts";
import { seqBefore } from "../../sessions/log/early-events.ts";
import { isOnStream } from "../../sessions/threads/views.ts";
import { type OwnEvent, wireEvent, wirePreview } from "../wire/events.ts";
import type { Dialect } from "./follow-session.ts";
import { sentOnce } from "./sent-once.ts";

/** The log as the Managed Agents API streams it. `lastEventId` is that of the last event that the reader has, if it gave one. */
export function eventFrames(lastEventId: string | undefined, thread?: string): Dialect {
  const isNew = sentOnce(lastEventId);
  return {
    opening: ": open\n\n",
    event: (event) =>
      isOnStream(event, thread) && (seqBefore(event.id) === undefined || isNew(event.id))
        ? frame(wireEvent(event, thread), event.id)
        : "",
    preview: (preview) => frame(wirePreview(preview)),
    early: ({ id, body, at }) =>
      !thread && isNew(id) ? frame(wireEvent({ id, body, sender: null, processed_at: new Date(at) }), id) : "",
    ping: frame({ type: "ping" }),
    deleted: () => frame({ type: "session.deleted", id: newEventId(), processed_at: new Date().toISOString() }),
  };
}

type Signal = { type: "ping" } | { type: "inbox"; approvals: number; handoffs: number };

/** A preview has no `id`, since it cannot be resumed from. */
export function frame(event: BetaManagedAgentsStreamSessionEvents | OwnEvent | Signal, id?: string): string {
  return `event: ${event.type}\n${id ? `id: ${id}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
}
