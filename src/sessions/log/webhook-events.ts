import type { WebhookEvent } from "../../tenants/webhooks.ts";
import type { EventBody } from "./events.ts";

const OF_THREADS: Partial<Record<EventBody["type"], WebhookEvent["type"]>> = {
  "session.thread_created": "session.thread_created",
  "session.thread_status_idle": "session.thread_idled",
  "session.thread_status_terminated": "session.thread_terminated",
};

/** What webhooks are told of an event in a session's log. */
export function webhookEventsOf(id: string, { id: eventId, body }: { id: string; body: EventBody }): WebhookEvent[] {
  // Its turn does not wait, so no idle event need ever name it.
  if ("background" in body && body.background) return [{ id, type: "session.requires_action", event_ids: [eventId] }];
  const type = OF_THREADS[body.type];
  if (type && "agent_name" in body) return [{ id, type, session_thread_id: body.session_thread_id }];
  if (body.type === "session.status_running") return [{ id, type: "session.status_run_started" }];
  if (
    body.type === "session.status_rescheduled" ||
    body.type === "session.status_terminated" ||
    body.type === "session.updated"
  )
    return [{ id, type: body.type }];
  if (body.type !== "session.status_idle") return [];
  const idled = { id, type: "session.status_idled" } as const;
  const { stop_reason: stop } = body;
  if (stop.type === "requires_action")
    return [idled, { id, type: "session.requires_action", event_ids: stop.event_ids }];
  return stop.type === "budget_reached" ? [idled, { id, type: "session.budget_reached" }] : [idled];
}
