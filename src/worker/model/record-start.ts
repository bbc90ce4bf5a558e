import type { ModelRequest } from "../../egress/model-proxy.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import { appendEvents, newEventId } from "../../sessions/log/append-events.ts";
import { runThread } from "../../sessions/threads/status.ts";
import type { Task } from "../../sessions/threads/steps.ts";

const body = { type: "span.model_request_start" } as const;

/** Gives the id of a request's start event. The main thread's is stored with its step. Others run side by side, and keep their order. */
export async function recordStart(lease: Lease, { kind }: ModelRequest, task: Task | undefined): Promise<string> {
  if (kind === "main") return lease.announce(body);
  const id = newEventId();
  if (!task) return lease.publish([{ id, body }]).then(() => id);
  await lease.write(async (tx, session) => {
    await runThread(tx, session.id, task.thread);
    await appendEvents(tx, session.id, [{ id, body, thread_id: task.thread }]);
  });
  return id;
}
