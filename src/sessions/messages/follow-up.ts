// A message to a session whose process is waiting for one. Its turn opens in the commit that stores it.
import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { UNLIMITED } from "../dispatch/slots.ts";
import { newEventId } from "../log/append-events.ts";
import type { ClientEvent, Message, StoredEvent } from "../log/events.ts";
import type { Session } from "../session.ts";
import { type Write, writeSession } from "../state/apply.ts";
import { isClosed, ownershipOf, phaseOf } from "../state/phase.ts";

export function awaitsFollowUp(session: Session): boolean {
  return phaseOf(session) === "idle" && ownershipOf(session) === "held" && !isClosed(session);
}

/** For a session that awaits one, and has a slot free. */
export function followUp(sender: Principal, body: Message, id: string = newEventId()): Write {
  return {
    events: [{ id, body, sender, queued: true }],
    changes: [
      { type: "message" },
      { type: "slot", granted: true },
      { type: "begin", turnId: randomUUID(), message: { id, sender } },
    ],
  };
}

/**
 * Stores a plain follow-up in one statement, with no transaction around it. Undefined if it needs more than that, or if the
 * session has changed since it was read.
 */
export async function sendAtOnce(
  queries: Queries,
  session: Session & { version?: string },
  sender: Principal,
  [message, ...others]: readonly ClientEvent[],
): Promise<StoredEvent[] | undefined> {
  if (message?.type !== "user.message" || others.length > 0) return undefined;
  const needsFiles = message.content.some((block) => block.type !== "text" && block.source.type === "file");
  if (needsFiles || session.team_key || !session.version || !awaitsFollowUp(session)) return undefined;
  const fence = sql`xmin::text = ${session.version} and ${UNLIMITED}`;
  return (await writeSession(queries, session, followUp(sender, message), fence))?.stored;
}
