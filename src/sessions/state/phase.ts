// How to read a session's row. docs/how-it-works.md has the diagram.
import { realNow } from "../../db/real-time.ts";
import type { BackgroundCall } from "../../db/tables/sessions.ts";
import type { Session } from "../session.ts";

export type Phase =
  | "idle"
  /** It has work, and no slot yet. A call in the background needs none. */
  | "queued"
  | "running"
  /** Its turn cannot go on without a person, a client's tool or a budget. */
  | "waiting"
  /** Its turn has lost its process, or was told to come back later. */
  | "recovering"
  | "terminated";

export function phaseOf({ status, turn, slot }: Session): Phase {
  if (status === "idle") return turn ? "waiting" : "idle";
  if (status === "running") return turn && slot ? "running" : "queued";
  return status === "rescheduling" ? "recovering" : "terminated";
}

/** "due": a job for it is on the queue. */
export function ownershipOf({ holder, due }: Session): "free" | "due" | "held" {
  return holder ? "held" : due ? "due" : "free";
}

/** Whether work is under way, be it queued or recovering. A turn that waits is not. */
export function isRunning({ status }: Pick<Session, "status">): boolean {
  return status === "running" || status === "rescheduling";
}

/** Whether it will never run again. */
export function isClosed({ status, archived_at }: Session): boolean {
  return status === "terminated" || archived_at !== null;
}

/** Whether its turn waits, and loses nothing by having no process. */
export function isParked(session: Session): boolean {
  return phaseOf(session) === "waiting" && !session.turn?.pinned;
}

export const backgroundOf = ({ background }: Session): BackgroundCall[] => background ?? [];

/** Whether a call in the background has had its answer, so that a worker must run it or pass its outcome on. */
export function hasDueCall(session: Session): boolean {
  return backgroundOf(session).some(({ waitsOn }) => !waitsOn);
}

/** The session's running time. Waiting does not count, be it on a person, a budget, a slot or a worker. */
export function activeMs(session: Session, until: number = realNow()): number {
  const since = phaseOf(session) === "running" ? session.turn?.runningSince : undefined;
  return session.active_ms + Math.max(0, until - (since ?? until));
}

/** How long the open turn has run. */
export function turnMs(session: Session): number {
  return activeMs(session) - (session.turn?.activeBefore ?? session.active_ms);
}
