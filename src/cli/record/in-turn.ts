import { byCall, closesTurn, isUse, type LoggedEvent } from "../../testing/event-log.ts";
import type { Differs } from "./leave-out.ts";

/**
 * A test does one thing after another. So a message moves to where its turn began, and what people did beside a turn, to a
 * handoff or to a call in the background, moves to that turn's end.
 */
export function oneAfterAnother(events: LoggedEvent[], differs: Differs): LoggedEvent[] {
  const begun = new Set(events.map((event) => event.type === "session.status_running" && event.event_id));
  const inBackground = new Set(
    byCall(events).flatMap((call) => {
      const since = call.findIndex((event) => isUse(event) && "background" in event);
      return since < 0 ? [] : call.slice(since + 1);
    }),
  );
  const [ordered, afterTurn]: [LoggedEvent[], LoggedEvent[]] = [[], []];
  const queued = new Map<string | undefined, LoggedEvent>();
  let [open, withPerson, lastUse] = [false, false, ""];

  for (const event of events) {
    const handoff = "handoff" in event ? event.handoff.status : undefined;
    if (handoff) withPerson = handoff === "taken";
    if (isUse(event)) lastUse = event.name;
    if (event.type === "user.message" && (begun.has(event.id) || !withPerson)) {
      if (open) differs("A message that was sent during a turn is sent after that turn.");
      queued.set(event.id, event);
    } else if (open && handoff === "waiting" && lastUse === "ask_for_person") {
      // The agent's own call does this again.
    } else if (open && (handoff || "person" in event || event.type === "user.message" || inBackground.has(event))) {
      if (!handoff)
        differs(
          "What happened beside a turn comes after that turn. If the agent then hears of it at another time, mend the script.",
        );
      afterTurn.push(event);
    } else {
      if (event.type === "session.status_running") {
        const message = queued.get(event.event_id);
        if (message) ordered.push({ ...message, processed_at: event.processed_at });
        queued.delete(event.event_id);
        open ||= event.event_id !== undefined;
      }
      ordered.push(event);
      if (closesTurn(event)) {
        ordered.push(...afterTurn.splice(0));
        open = false;
      }
    }
  }
  if (queued.size > 0) differs(`The agent never began to answer ${queued.size} of the messages, which are left out.`);
  if (afterTurn.length > 0) differs("What a person did beside the last turn, which still waits, is left out.");
  return ordered;
}
