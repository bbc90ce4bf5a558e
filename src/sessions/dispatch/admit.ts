import { randomUUID } from "node:crypto";
import type { PgBoss } from "pg-boss";
import type { Tx } from "../../db/database.ts";
import { type InboxItem, isInterrupt, isMessage } from "../log/inbox.ts";
import type { Session } from "../session.ts";
import { apply } from "../state/apply.ts";
import type { Change } from "../state/change.ts";
import { slotIsFree } from "./slots.ts";

/**
 * Gets a locked session a slot, and begins a turn for its oldest message if none is open. False if it must wait in line.
 * An interrupted turn runs nothing, so it needs no slot.
 */
export async function admit(tx: Tx, boss: PgBoss, session: Session, inbox: readonly InboxItem[]): Promise<boolean> {
  const interrupted = inbox.some(isInterrupt);
  const granted = interrupted || (await slotIsFree(tx, session));
  const message = inbox.find(isMessage);
  const changes: Change[] = interrupted ? [] : [{ type: "slot", granted }];
  if (granted && message) changes.push({ type: "begin", turnId: randomUUID(), message });
  await apply(tx, boss, session, ...changes);
  return granted;
}
