import { Refusal } from "../db/refusal.ts";
import type { Session } from "./session.ts";

/** Acknowledged work is never dropped unasked: the caller must interrupt it first. */
export function refuseIfRunning({ id, status }: Session, outcome: "archived" | "deleted"): void {
  if (status !== "running" && status !== "rescheduling") return;
  throw new Refusal(
    "conflict",
    `Session ${id} is ${status} and cannot be ${outcome}. Send a user.interrupt event, and try again once it is idle.`,
  );
}
