import { randomUUID } from "node:crypto";
import type { PgBoss } from "pg-boss";
import { type InboxItem, isInterrupt, opensTurn, readInbox } from "../log/inbox.ts";
import { apply } from "../state/apply.ts";
import type { Change } from "../state/change.ts";
import type { Lease } from "./lease.ts";
import { slotIsFree } from "./slots.ts";

/** Gets a held session a slot, and begins a turn for its oldest message if none is open. False if it must wait in line. */
export async function admit(lease: Lease, boss: PgBoss): Promise<boolean> {
  if (!(await lease.latest()).limited) {
    await lease.commit((snapshot) => ({ changes: admission(snapshot.inbox, true) }));
    return true;
  }
  return lease.write(async (tx, session) => {
    const inbox = await readInbox(tx, session.id);
    const granted = inbox.some(isInterrupt) || (await slotIsFree(tx, session));
    await apply(tx, boss, session, ...admission(inbox, granted));
    return granted;
  });
}

/** An interrupted turn runs nothing, so it takes no slot. */
function admission(inbox: readonly InboxItem[], granted: boolean): Change[] {
  const message = inbox.find(opensTurn);
  return [
    ...(inbox.some(isInterrupt) ? [] : [{ type: "slot", granted } as const]),
    ...(granted && message ? [{ type: "begin", turnId: randomUUID(), message } as const] : []),
  ];
}
