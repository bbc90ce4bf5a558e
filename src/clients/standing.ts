interface Logged {
  id: string;
  type: string;
  stop_reason?: { type: string };
  turns_left?: number;
}

/** Where a session stands after some of its log. */
export interface Standing<Event> {
  /** The ids of the messages and notices whose turn has not ended, oldest first. */
  open: string[];
  /** The idle event that says what the oldest of them waits for, if it waits. */
  wait: Event | undefined;
}

const OPENERS = ["user.message", "session.notice"];
export const STANDING_TYPES = [...OPENERS, "session.status_running", "session.status_idle"];

/** Whether an event says that its turn is held up. With `async_tools`, calls also wait after their turn has ended. */
export const isWait = ({ stop_reason, turns_left }: Omit<Logged, "id">): boolean =>
  turns_left === undefined && (stop_reason?.type === "requires_action" || stop_reason?.type === "budget_reached");

/** Each opener gets one turn, in order, unless a person has the conversation. An earlier release did not count the turns left. */
export function standingOf<Event extends Logged>(
  events: readonly Event[],
  from: readonly string[] = [],
): Standing<Event> {
  const standing: Standing<Event> = { open: [...from], wait: undefined };
  for (const event of events) {
    const { open } = standing;
    if (OPENERS.includes(event.type)) open.push(event.id);
    else if (STANDING_TYPES.includes(event.type)) standing.wait = isWait(event) ? event : undefined;
    if (event.type === "session.status_idle" && !standing.wait)
      open.splice(0, open.length - (event.turns_left ?? open.length - 1));
  }
  return standing;
}
