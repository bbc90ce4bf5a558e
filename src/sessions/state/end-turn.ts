import type { PgBoss } from "pg-boss";
import type { Tx } from "../../db/database.ts";
import { readInbox } from "../log/inbox.ts";
import { destroyWorkspace } from "../manage/delete-session.ts";
import type { Session } from "../session.ts";
import { apply } from "./apply.ts";
import type { Ending } from "./ending.ts";

/** Closes the open turn of a locked session. Its transcript must already be stored. */
export async function endTurn(tx: Tx, boss: PgBoss, session: Session, ending: Ending): Promise<void> {
  if (!session.turn) return;
  if (session.lifecycle === "ephemeral") await destroyWorkspace(tx, session);
  await apply(tx, boss, session, { type: "end", ending, inbox: await readInbox(tx, session.id) });
}
