import { isDeepStrictEqual } from "node:util";
import type { Tx } from "../db/database.ts";
import { json } from "../db/json.ts";
import { Refusal } from "../db/refusal.ts";
import { appendEvents } from "./append-events.ts";
import type { Session } from "./session.ts";

export const MAX_METADATA_PAIRS = 16;

export interface SessionPatch {
  title?: string | null | undefined;
  /** A null value deletes its key; null in place of the patch deletes them all. */
  metadata?: Record<string, string | null> | null | undefined;
}

/** Changes a locked session, and logs `session.updated` if anything differs. */
export async function updateSession(tx: Tx, session: Session, patch: SessionPatch): Promise<void> {
  if (session.archived_at) {
    throw new Refusal("conflict", `Session ${session.id} is archived and cannot be changed. Create a new session.`);
  }
  const { title = session.title } = patch;
  const merged = patch.metadata === null ? [] : Object.entries({ ...session.metadata, ...patch.metadata });
  const pairs = merged.filter((pair): pair is [string, string] => pair[1] !== null);
  if (pairs.length > MAX_METADATA_PAIRS) {
    throw new Refusal(
      "invalid",
      `metadata would have ${pairs.length} keys, over the limit of ${MAX_METADATA_PAIRS}. Set a key to null to delete it.`,
    );
  }
  const metadata = Object.fromEntries(pairs);
  const newTitle = title !== session.title;
  const newMetadata = !isDeepStrictEqual(metadata, session.metadata);
  if (!newTitle && !newMetadata) return;

  await tx
    .updateTable("sessions")
    .set({ title: title === null ? null : json(title), metadata: json(metadata) })
    .where("id", "=", session.id)
    .execute();
  const changes = { ...(newTitle && { title }), ...(newMetadata && pairs.length > 0 && { metadata }) };
  await appendEvents(tx, session.id, [{ body: { type: "session.updated", ...changes } }]);
}
