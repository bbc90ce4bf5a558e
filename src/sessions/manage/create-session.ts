import type { PgBoss } from "pg-boss";
import { type Agent, modelsOf } from "../../agents/agent.ts";
import type { Catalog } from "../../agents/catalog.ts";
import { pinAgent } from "../../agents/pin.ts";
import type { PinnedEnvironment } from "../../agents/pin-environment.ts";
import { type Pinned, resolveAgent } from "../../agents/resolve.ts";
import { revisionOf } from "../../agents/revision.ts";
import type { Tx } from "../../db/database.ts";
import { newId } from "../../db/ids.ts";
import { json } from "../../db/json.ts";
import { Refusal } from "../../db/refusal.ts";
import type { SessionPlan } from "../../db/tables/records.ts";
import type { Computed } from "../../db/tables/sessions.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { unpriced } from "../../tenants/prices.ts";
import { getRecord, refuseIfArchived } from "../../tenants/records.ts";
import { keepTenant } from "../../tenants/tenants.ts";
import { emitWebhook } from "../../tenants/webhooks.ts";
import { expectMessage } from "../dispatch/warming.ts";
import type { Message } from "../log/events.ts";
import { sendEvents } from "../messages/send-events.ts";
import { lockSession, type Session } from "../session.ts";
import { attachStores } from "./attach-stores.ts";
import { addResources } from "./resources.ts";
import { joinTeam } from "./teams.ts";

export interface NewSession extends SessionPlan<Message> {
  title: string | null;
  metadata: Record<string, string>;
  team?: string | null | undefined;
  deployment_id?: string;
  chat_key?: string;
  /** What the config's functions gave, before the transaction began. */
  computed?: Computed;
}

export function refuseUnpriced({ prices }: Catalog, agent: Agent | undefined): void {
  const problem = agent && unpriced(prices, modelsOf(agent));
  if (problem) throw new Refusal("invalid", problem);
}

/** Refuses a plan that no session could be started from now. */
async function checkPlan(
  tx: Tx,
  catalog: Catalog,
  tenant: string,
  plan: NewSession,
): Promise<{ pinned: Pinned & PinnedEnvironment; agent: Agent }> {
  const { limits } = await keepTenant(tx, tenant);
  const pinned = await pinAgent(tx, catalog, tenant, plan, plan.computed ?? {});
  const agent = resolveAgent(catalog, pinned) as Agent;
  if (plan.budget !== null || limits.usd_per_month !== undefined) refuseUnpriced(catalog, agent);
  if (plan.async_tools && agent.lifecycle === "ephemeral")
    throw new Refusal(
      "invalid",
      `async_tools: The agent ${agent.id} is ephemeral, and so has only one turn. Leave it out.`,
    );
  for (const vault of plan.vault_ids) refuseIfArchived(await getRecord(tx, tenant, "vault", vault));
  return { pinned, agent };
}

export async function createSession(
  tx: Tx,
  { catalog, boss }: { catalog: Catalog; boss: PgBoss },
  owner: Principal,
  plan: NewSession,
): Promise<Session> {
  const { pinned, agent } = await checkPlan(tx, catalog, owner.tenant, plan);
  const { environment_id, vault_ids, deployment_id, async_tools, chat_key, team, title } = plan;
  if (team && agent.lifecycle !== "multi-agent") {
    throw new Refusal(
      "invalid",
      `team: The agent ${agent.id} is ${agent.lifecycle}. Leave it out, or give the agent lifecycle: "multi-agent".`,
    );
  }
  const stores = await attachStores(
    tx,
    owner,
    agent,
    plan.resources.filter((wanted) => wanted.type === "memory_store"),
  );
  // No other transaction can see the new session yet, so it counts as locked.
  const session = await tx
    .insertInto("sessions")
    .values({
      ...pinned,
      agent: json(pinned.agent),
      computed: pinned.computed && json(pinned.computed),
      network: pinned.network && json(pinned.network),
      packages: pinned.packages && json(pinned.packages),
      revision: revisionOf(catalog, agent),
      lifecycle: agent.lifecycle,
      trimmed: true,
      id: newId("sesn"),
      user_id: owner.user,
      environment_id,
      vault_ids,
      resources: json(stores),
      deployment_id,
      async_tools,
      chat_key,
      team,
      team_key: team ? await joinTeam(tx, owner, team) : null,
      title: title === null ? null : json(title),
      budget_cents: plan.budget,
      metadata: json(plan.metadata),
    })
    .returningAll()
    .executeTakeFirstOrThrow();
  await emitWebhook(tx, owner.tenant, { type: "session.created", id: session.id });
  const files = plan.resources.filter((wanted) => wanted.type !== "memory_store");
  const resources = await addResources(tx, session, owner, files);
  if (plan.initial_events.length === 0) {
    await expectMessage(tx, session);
    return { ...session, resources };
  }
  await sendEvents(tx, boss, session, owner, plan.initial_events);
  return (await lockSession(tx, owner.tenant, session.id)) as Session;
}
