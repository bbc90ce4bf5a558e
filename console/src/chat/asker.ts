import { standingOf } from "../../../src/clients/standing.ts";
import type { SessionEvent } from "../api/types.ts";

/** Whose turn made a call. That need not be the last to write, as a message can wait behind another's. */
export function askerOf(events: readonly SessionEvent[], callId: string): string | undefined {
  const before = events.slice(
    0,
    events.findIndex(({ id }) => id === callId),
  );
  const [opener] = standingOf(before).open;
  return before.find(({ id }) => id === opener)?.actor ?? before.findLast(({ type }) => type === "user.message")?.actor;
}
