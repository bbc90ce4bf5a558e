// How to read calls and turns out of a session's events, as the API lists them.
import { isWait } from "../clients/standing.ts";
import type { EventBody } from "../sessions/log/events.ts";

export type LoggedEvent = EventBody & {
  id: string;
  processed_at: string | null;
  actor?: string;
  session_thread_id?: string;
};
export type EventOf<Type extends LoggedEvent["type"]> = LoggedEvent & { type: Type };
export type Use = EventOf<"agent.tool_use" | "agent.mcp_tool_use" | "agent.custom_tool_use">;
export type Result = EventOf<"agent.tool_result" | "agent.mcp_tool_result" | "user.custom_tool_result">;

export const isUse = (event: LoggedEvent): event is Use => event.type.endsWith("tool_use");
export const isResult = (event: LoggedEvent): event is Result => event.type.endsWith("tool_result");

/** A session is also idle while its turn waits. */
export const closesTurn = (event: LoggedEvent): boolean => event.type === "session.status_idle" && !isWait(event);

/** Where the events begin that follow the last turn to have ended. */
export const turnStart = (log: readonly LoggedEvent[]): number => log.findLastIndex(closesTurn) + 1;

/** The id of the tool-use event that this one is, answers or decides. */
export function useIdOf(event: LoggedEvent): string | undefined {
  if (isUse(event)) return event.id;
  if ("mcp_tool_use_id" in event) return event.mcp_tool_use_id;
  if ("custom_tool_use_id" in event) return event.custom_tool_use_id;
  return "tool_use_id" in event ? event.tool_use_id : undefined;
}

/** Each call's events, from its first use on. A call that needs a second approval goes on under a second use. */
export function byCall(log: readonly LoggedEvent[]): [Use, ...LoggedEvent[]][] {
  const calls = new Map<string, [Use, ...LoggedEvent[]]>();
  const keys = new Map<string | undefined, string>();
  for (const event of log) {
    if (isUse(event)) keys.set(event.id, event.call_id ?? event.id);
    const key = keys.get(useIdOf(event));
    if (key && !calls.get(key)?.push(event)) calls.set(key, [event as Use]);
  }
  return [...calls.values()];
}

export function openUses(log: readonly LoggedEvent[]): Use[] {
  const answered = new Set(log.filter(isResult).map(useIdOf));
  return log.filter(isUse).filter(({ id }) => !answered.has(id));
}

/** The events from `start` on, after the earlier uses of the calls that they are about. */
export function eventsFrom(log: readonly LoggedEvent[], start: number): LoggedEvent[] {
  const since = new Set(log.slice(start));
  const earlier = byCall(log)
    .filter((events) => events.some((event) => since.has(event)))
    .flatMap((events) => events.filter((event) => isUse(event) && !since.has(event)));
  return [...earlier, ...since];
}
