import { entriesOf } from "../../agents/catalog.ts";
import type { Database, Queries } from "../../db/database.ts";
import { notify } from "../../db/notices.ts";
import { lockSession, type Session } from "../session.ts";
import { apply } from "../state/apply.ts";
import { ownershipOf, phaseOf } from "../state/phase.ts";
import { WARM_TOPIC } from "../topics.ts";

/** Reaching an MCP server or waking a team is more than a guess should cost. */
function isCold(session: Session): boolean {
  const { archived_at, team_key, agent } = session;
  const asleep = ownershipOf(session) === "free" && phaseOf(session) === "idle" && !archived_at;
  const servers = [agent, ...entriesOf(agent.multiagent).map(({ spec }) => spec)].flatMap(
    (each) => each?.tools.servers ?? [],
  );
  return asleep && !team_key && servers.every(({ server }) => server === "app");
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
    if (session && isCold(session)) await apply(tx, db.boss, session, { type: "warm" });
  });
}
