import type { Turn } from "../../db/tables/sessions.ts";
import { isInterrupt, opensTurn, type Snapshot } from "../../sessions/log/inbox.ts";
import { COMPLETED, type Ending, failure } from "../../sessions/state/ending.ts";
import { isClosed, isParked } from "../../sessions/state/phase.ts";

const MAX_CRASHES = 5;
const GIVEN_UP = failure(
  `The turn was given up after it crashed ${MAX_CRASHES} times in a row. The server's log has the cause.`,
);

export type Action =
  | { do: "release" }
  /** Keep the idle process for a follow-up. */
  | { do: "linger" }
  /** Get a slot, and begin a turn if none is open. */
  | { do: "admit" }
  | { do: "run"; turn: Turn }
  /** End a turn without running it. */
  | { do: "abandon"; turn: Turn; ending: Ending };

/** What the worker that holds a session does next. */
export function nextAction({ session, inbox }: Snapshot, runner: { leaving: boolean; hasProcess: boolean }): Action {
  const { turn } = session;
  if (runner.leaving || isClosed(session) || isParked(session)) return { do: "release" };
  if (!turn) return { do: inbox.some(opensTurn) ? "admit" : runner.hasProcess ? "linger" : "release" };
  // A turn that is not going to run need not wait for its delay or for a slot.
  if (inbox.some(isInterrupt)) return { do: "abandon", turn, ending: COMPLETED };
  if (turn.crashes >= MAX_CRASHES) return { do: "abandon", turn, ending: GIVEN_UP };
  if (session.retry_at) return { do: "release" };
  return session.slot ? { do: "run", turn } : { do: "admit" };
}
