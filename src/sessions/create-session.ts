import type { Agent } from "../agents/agent.ts";
import type { Tx } from "../db/database.ts";
import { newId } from "../db/ids.ts";
import { json } from "../db/json.ts";
import { Refusal } from "../db/refusal.ts";
import type { Principal } from "../db/tables/tenants.ts";
import type { Session } from "./session.ts";
import { joinTeam } from "./teams.ts";

export interface NewSession {
  agent: Agent;
  environmentId: string;
  title: string | null;
  metadata: Record<string, string>;
  team: string | null;
  /** In cents. */
  budget: number | null;
}

/** Its tenant must be kept. No other transaction can see the new session yet, so it counts as locked. */
export async function createSession(tx: Tx, owner: Principal, session: NewSession): Promise<Session> {
  const { id, version, description, model, system, tools, lifecycle } = session.agent;
  if (session.team !== null && lifecycle !== "multi-agent") {
    throw new Refusal(
      "invalid",
      `team: The agent ${id} is ${lifecycle}. Leave it out, or give the agent lifecycle: "multi-agent".`,
    );
  }
  return tx
    .insertInto("sessions")
    .values({
      id: newId("sesn"),
      tenant_id: owner.tenant,
      user_id: owner.user,
      agent_id: id,
      agent_version: version,
      agent: json({ description, model, system, tools: tools.map(({ server, name }) => ({ server, name })) }),
      environment_id: session.environmentId,
      title: session.title === null ? null : json(session.title),
      lifecycle,
      team: session.team,
      team_key: session.team === null ? null : await joinTeam(tx, owner, session.team),
      budget_cents: session.budget,
      metadata: json(session.metadata),
    })
    .returningAll()
    .executeTakeFirstOrThrow();
}
