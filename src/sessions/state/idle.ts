// What clients and the model are told between turns.
import type { EventBody, StopReason } from "../log/events.ts";
import type { Session } from "../session.ts";
import type { Ending } from "./ending.ts";
import { backgroundOf } from "./phase.ts";

/** More than a day's talk with a person. Past it, the model does not hear the oldest talk. */
const MAX_UNHEARD = 1000;

/** Of what is unheard: a call's outcome, and not an event. */
export const isCallId = (id: string): boolean => id.startsWith("call_");

export function withUnheard({ unheard }: Session, ids: readonly string[]): string[] | null {
  const all = [...(unheard ?? []), ...ids];
  return all.length > 0 ? all.filter((id, index) => isCallId(id) || index >= all.length - MAX_UNHEARD) : null;
}

/** With `async_tools`, a client learns from each idle event of all that waits on it. */
export function withBackground(session: Session, stop: StopReason): StopReason {
  const waiting = session.async_tools ? backgroundOf(session).flatMap(({ waitsOn }) => waitsOn ?? []) : [];
  if (waiting.length === 0 || (stop.type !== "end_turn" && stop.type !== "requires_action")) return stop;
  return { type: "requires_action", event_ids: [...("event_ids" in stop ? stop.event_ids : []), ...waiting] };
}

/** For a session with no open turn. `turnsLeft` are in its inbox. */
export function idleEvent(
  session: Session,
  { stop, details = null, output }: Ending,
  turnsLeft: number,
  stopped = false,
): EventBody {
  return {
    type: "session.status_idle",
    stop_reason: withBackground(session, stop),
    stop_details: details,
    output,
    turns_left: turnsLeft,
    ...(stopped && { stopped }),
  };
}
