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
  // An open turn has been interrupted, and its end does the rest.
  if (session.turn || change.inbox.length === 0) return { patch: { handed_off: true } };
  const { patch, processed } = leftToPerson(session, change.inbox);
  return {
    patch: { ...patch, handed_off: true, slot: false, queued_at: null },
    processed,
    events: [idleEvent(session, COMPLETED, 0)],
    wake: ["line"],
  };
}

/** Empties the inbox. The model hears its messages when it has the conversation again. */
export function leftToPerson(
  session: Session,
  inbox: readonly InboxItem[],
): Required<Pick<Outcome, "patch" | "processed">> {
  const idsOf = (is: (item: InboxItem) => boolean): string[] => inbox.filter(is).map(({ id }) => id);
  return {
    patch: { status: hasDueCall(session) ? "running" : "idle", unheard: withUnheard(session, idsOf(isMessage)) },
    processed: idsOf((item) => opensTurn(item) || isInterrupt(item)),
  };
}
