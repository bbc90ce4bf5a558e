import { isDeepStrictEqual } from "node:util";
import type { Revision } from "../../agents/revision.ts";
import type { Session } from "../session.ts";
import type { Write } from "../state/apply.ts";

/** Whether the session reports another agent than this. One that has no revision yet is known only by its snapshot. */
export function isRevised(session: Session, { agent, revision }: Revision): boolean {
  return (session.revision ?? revision) !== revision || !isDeepStrictEqual(session.agent, agent);
}

/** The write that has a session report the agent that the model has just answered under. */
export function reviseSession(session: Session, now: Revision): Write {
  const revised = isRevised(session, now);
  if (!revised && session.revision) return {};
  const { agent, revision } = now;
  const pinned = { id: session.agent_id, version: session.agent_version, spec: agent };
  return {
    set: { agent, revision },
    events: revised ? [{ body: { type: "session.updated", agent: pinned, revision } }] : [],
  };
}
