// A message to a session whose process is waiting for one. Its turn opens in the commit that stores it.

import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { MAX_TOLD_BYTES, newEventId } from "../log/append-events.ts";
import type { ClientEvent, Message, StoredEvent } from "../log/events.ts";
import type { SentMessage, Snapshot } from "../log/inbox.ts";
import { type Session, UNLIMITED } from "../session.ts";
import { type Write, writeSession } from "../state/apply.ts";
import { isClosed, ownershipOf, phaseOf } from "../state/phase.ts";

interface Told {
  /** The version of the row that it changed. */
  was: string;
  patch: Partial<Session>;
  message: Message;
}

export function awaitsFollowUp(session: Session): boolean {
  return phaseOf(session) === "idle" && ownershipOf(session) === "held" && !isClosed(session) && !session.handed_off;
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
  id?: string,
): Promise<StoredEvent[] | undefined> {
  if (message?.type !== "user.message" || others.length > 0) return undefined;
  const needsFiles = message.content.some((block) => block.type !== "text" && block.source.type === "file");
  if (needsFiles || session.team_key || !session.version || !awaitsFollowUp(session)) return undefined;
  const fence = sql`xmin::text = ${session.version} and ${UNLIMITED}`;
  const was = session.version;
  const tell: Write["tell"] = (patch) => {
    const told = JSON.stringify({ was, patch, message });
    if (Buffer.byteLength(told) > MAX_TOLD_BYTES) return undefined;
    return sql`json_build_array(${told}::json, version, last_seq, updated_at)::text`;
  };
  return (await writeSession(queries, session, { ...followUp(sender, message, id), tell }, fence))?.stored;
}

/**
 * What such a follow-up's notice tells a runner that knew the session as it was just before, which saves it reading the
 * session and the message. Undefined for any other notice.
 */
export function toldFollowUp(notice: string, known: Snapshot): { snapshot: Snapshot; sent: SentMessage } | undefined {
  if (!notice) return undefined;
  const [{ was, patch, message }, version, last_seq, at] = JSON.parse(notice) as [Told, string, number, string];
  if (was !== known.session.version) return undefined;
  const updated_at = new Date(at);
  return {
    snapshot: { ...known, session: { ...known.session, ...patch, version, last_seq, updated_at } },
    sent: { message, sentAt: updated_at, instructed: false, suspended: false },
  };
}
