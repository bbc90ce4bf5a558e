import type { Tx } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import { opensTurn, readInbox } from "../log/inbox.ts";
import type { Session } from "../session.ts";
import { hasDueCall, isRunning } from "../state/phase.ts";

/** Acknowledged work is never dropped unasked: the caller must interrupt it first. */
export async function refuseIfRunning(tx: Tx, session: Session, outcome: "archived" | "deleted"): Promise<void> {
  const { id, status, turn } = session;
  if (hasDueCall(session))
    throw new Refusal(
      "conflict",
      `Session ${id} runs a call in the background and cannot be ${outcome}. Try again once that has ended.`,
    );
  const running = isRunning(session);
  if (!running && !(turn && (await readInbox(tx, id)).some(opensTurn))) return;
  throw new Refusal(
    "conflict",
    `Session ${id} ${running ? `is ${status}` : "has messages queued"} and cannot be ${outcome}. Send a user.interrupt event, and try again once it is idle.`,
  );
}

export function refuseIfClosed({ id, archived_at, status }: Session): void {
  if (!archived_at && status !== "terminated") return;
  throw new Refusal(
    "conflict",
    `Session ${id} is ${archived_at ? "archived" : "terminated"} and takes nothing more. Create a new session.`,
  );
}
