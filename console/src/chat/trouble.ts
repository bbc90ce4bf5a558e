import type { SessionEvent } from "../api/types.ts";

/** The id of the one `session.error` that a customer is told of: the last, until the conversation has got past it. */
export function currentError(events: readonly SessionEvent[]): string | undefined {
  const at = events.findLastIndex(({ type }) => type === "session.error");
  const last = events[at];
  if (last?.type !== "session.error") return undefined;
  const end = last.error.retry_status.type === "retrying" ? "session.status_idle" : "user.message";
  const passed = events.slice(at + 1).some(({ type }) => type === end || type.startsWith("agent."));
  return passed ? undefined : last.id;
}
