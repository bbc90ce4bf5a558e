interface Logged {
  id: string;
  type: string;
  stop_reason?: { type: string };
}

/** Where a session stands after some of its log. */
export interface Standing<Event> {
  /** The ids of the messages whose turn has not ended, oldest first. */
  open: string[];
  /** The idle event that says what the oldest of them waits for, if it waits. */
  wait: Event | undefined;
}

export const STANDING_TYPES = ["user.message", "session.status_running", "session.status_idle"];

export const isWait = ({ stop_reason }: Pick<Logged, "type" | "stop_reason">): boolean =>
  stop_reason?.type === "requires_action" || stop_reason?.type === "budget_reached";

/** Each message gets one turn, in order, and each turn ends in one idle event that is no wait. */
export function standingOf<Event extends Logged>(events: readonly Event[]): Standing<Event> {
  const standing: Standing<Event> = { open: [], wait: undefined };
  for (const event of events) {
    if (event.type === "user.message") standing.open.push(event.id);
    else if (STANDING_TYPES.includes(event.type)) standing.wait = isWait(event) ? event : undefined;
    if (event.type === "session.status_idle" && !standing.wait) standing.open.shift();
  }
  return standing;
}
