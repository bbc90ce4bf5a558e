import type { Database, Queries } from "../../db/database.ts";
import { notify } from "../../db/notices.ts";
import { lockSession, type Session } from "../session.ts";
import { WARM_TOPIC } from "../topics.ts";
import { sendHoldJob } from "./hold-jobs.ts";

/** Reaching an MCP server or waking a team is more than a guess should cost. */
function isCold({ holder, due, status, turn, archived_at, team_key, agent }: Session): boolean {
  return (
    !holder &&
    !due &&
    status === "idle" &&
    !turn &&
    !archived_at &&
    !team_key &&
    agent.tools.servers.every(({ server }) => server === "app")
  );
}

/** Says that a message is likely soon. It is only a hint, so it is no job that a real one could get stuck behind. */
export async function expectMessage(queries: Queries, session: Session): Promise<void> {
  if (isCold(session)) await notify(queries, WARM_TOPIC, `${session.tenant_id} ${session.id}`);
}

/** Acts on such a hint. */
export async function warm(db: Database, hint: string): Promise<void> {
  const [tenant = "", id = ""] = hint.split(" ");
  await db.transaction(async (tx) => {
    const session = await lockSession(tx, tenant, id);
    if (!session || !isCold(session)) return;
    await tx.updateTable("sessions").set({ due: true }).where("id", "=", id).execute();
    await sendHoldJob(tx, db.boss, session, "ahead");
  });
}
