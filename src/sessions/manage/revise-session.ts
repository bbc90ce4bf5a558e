import { isDeepStrictEqual } from "node:util";
import type { Revision } from "../../agents/revision.ts";
import type { Tx } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import { appendEvents } from "../log/append-events.ts";
import type { Session } from "../session.ts";

/** Whether the session reports another agent than this. One that has no revision yet is known only by its snapshot. */
export function isRevised(session: Session, { agent, revision }: Revision): boolean {
  return (session.revision ?? revision) !== revision || !isDeepStrictEqual(session.agent, agent);
}

/** Has a locked session report the agent that the model has just answered under. */
export async function reviseSession(tx: Tx, session: Session, now: Revision): Promise<void> {
  const revised = isRevised(session, now);
  if (!revised && session.revision) return;
  const { agent, revision } = now;
  await tx
    .updateTable("sessions")
    .set({ agent: json(agent), revision })
    .where("id", "=", session.id)
    .execute();
  const pinned = { id: session.agent_id, version: session.agent_version, spec: agent };
  if (revised) await appendEvents(tx, session.id, [{ body: { type: "session.updated", agent: pinned, revision } }]);
}
