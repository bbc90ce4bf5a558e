// The part of the state machine for a conversation that a person has. No turn begins in it.
import { type InboxItem, isInterrupt, isMessage, opensTurn } from "../log/inbox.ts";
import type { Session } from "../session.ts";
import type { Change, Outcome } from "./change.ts";
import { COMPLETED } from "./ending.ts";
import { idleEvent, withUnheard } from "./idle.ts";
import { hasDueCall } from "./phase.ts";

/** Undefined for any other change. */
export function inHandoff(session: Session, change: Change): Outcome | undefined {
  if (change.type === "hand back") return { patch: { handed_off: false } };
  if (change.type !== "hand off") return undefined;
  const idsOf = (is: (item: InboxItem) => boolean): string[] => change.inbox.filter(is).map(({ id }) => id);
  // The model hears these messages when it has the conversation again.
  const patch = { handed_off: true, unheard: withUnheard(session, idsOf(isMessage)) };
  // One interrupt is left to stop an open turn, whose end tells clients.
  const processed = [...idsOf(opensTurn), ...idsOf(isInterrupt).slice(session.turn ? 1 : 0)];
  if (session.turn || change.inbox.length === 0) return { patch, processed };
  return {
    patch: { ...patch, status: hasDueCall(session) ? "running" : "idle", slot: false, queued_at: null },
    processed,
    events: [idleEvent(session, COMPLETED, 0)],
    wake: ["line"],
  };
}
