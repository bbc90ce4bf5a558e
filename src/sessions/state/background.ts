// The part of the state machine for calls that outlast their turn.
import type { BackgroundCall } from "../../db/tables/sessions.ts";
import { opensTurn } from "../log/inbox.ts";
import type { Session } from "../session.ts";
import type { Change, Outcome } from "./change.ts";
import { COMPLETED } from "./ending.ts";
import { idleEvent, withUnheard } from "./idle.ts";
import { backgroundOf, isClosed } from "./phase.ts";

type Of<Type> = Change & { type: Type };

/** Undefined for a change that is not about such a call. */
export function inBackground(session: Session, change: Change): Outcome | undefined {
  const calls = backgroundOf(session);
  const known = "call" in change ? calls.find(({ call }) => call === change.call) : undefined;
  const put = (entry: BackgroundCall): BackgroundCall[] =>
    known ? calls.map((each) => (each === known ? entry : each)) : [...calls, entry];
  switch (change.type) {
    case "defer":
      return settle(session, put({ call: change.call, waitsOn: change.waitsOn, attempts: 0 }), change);
    case "answer":
      // Running from now on, so that a client polling right after its decision never reads the last turn's "idle".
      return (
        known && {
          patch: { background: put({ ...known, waitsOn: null }), ...(!session.turn && { status: "running" }) },
          next: [{ type: "summon" }],
        }
      );
    case "attempt":
      return known ? { patch: { background: put({ ...known, attempts: known.attempts + 1 }) } } : {};
    case "report": {
      const rest = calls.filter((each) => each !== known);
      const unheard = change.note ? withUnheard(session, [change.note]) : session.unheard;
      const { patch, ...settled } = settle(session, rest, change);
      return known ? { ...settled, patch: { ...patch, unheard } } : {};
    }
    default:
      return undefined;
  }
}

/** A session that ran only for a call goes idle once none is due. */
function settle(session: Session, calls: BackgroundCall[], { inbox }: Of<"defer" | "report">): Outcome {
  const background = calls.length > 0 ? calls : null;
  const busy = session.turn || inbox.some(opensTurn) || calls.some(({ waitsOn }) => !waitsOn);
  if (busy || isClosed(session)) return { patch: { background } };
  return {
    patch: { background, status: "idle", slot: false, queued_at: null },
    events: [idleEvent({ ...session, background }, COMPLETED, 0)],
  };
}
