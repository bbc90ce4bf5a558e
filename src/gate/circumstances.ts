// What the database knows that a verdict depends on.
import { type Agent, actingAgent } from "../agents/agent.ts";
import type { Catalog } from "../agents/catalog.ts";
import type { CheckedRule } from "../config/policy.ts";
import type { GateInput } from "../config/policy-types.ts";
import type { Queries } from "../db/database.ts";
import { newId } from "../db/ids.ts";
import { isOutage } from "../db/outage.ts";
import type { Principal } from "../db/tables/tenants.ts";
import { storedTally } from "./allowances/totals.ts";
import { authorityOf } from "./authority.ts";
import type { CallRequest } from "./call-request.ts";
import { readHistory } from "./history.ts";
import { type Objection, type PolicyContext, reachVerdict, type Verdict } from "./policy/verdict.ts";

export interface PolicyDeps {
  queries: Queries;
  catalog: Catalog;
  rules: readonly CheckedRule[];
  agent: Agent;
}

export interface Circumstances {
  /** The call's id, which `isNew` if the ledger has yet to hear of it. */
  id: string;
  isNew: boolean;
  origin: string;
  /** Set by `verdictOn`: where the audit log ended when it read the allowances' totals. */
  totalsAt?: number;
  caller: Pick<GateInput, "tenant" | "user" | "agent">;
  /** Why no call of this sender and tool may run now, whatever its input. */
  objection: Objection | undefined;
  verdictOn(
    call: GateInput,
    context: Omit<PolicyContext, "agent" | "rules" | "known" | "origin" | "tally">,
  ): Promise<Verdict>;
}

export async function readCircumstances(
  { queries, catalog, rules, agent: sessionsAgent }: PolicyDeps,
  sessionId: string,
  sender: Principal,
  request: Omit<CallRequest, "input">,
): Promise<Circumstances> {
  const [{ vars, metadata, origin_id, id: stored, state }, { roles, objection }] = await Promise.all([
    queries
      .selectFrom("sessions")
      .innerJoin("tenants", "tenants.id", "sessions.tenant_id")
      .leftJoin("calls", (join) =>
        join.onRef("session_id", "=", "sessions.id").on("tool_use_id", "=", request.toolUseId),
      )
      .select(["vars", "metadata", "origin_id", "calls.id", "calls.state"])
      .where("sessions.id", "=", sessionId)
      .executeTakeFirstOrThrow(),
    authorityOf(queries, sender, request),
  ]);
  const { tenant, user } = sender;
  const agent = actingAgent(sessionsAgent, request.subagent);
  const [id, origin, at] = [stored ?? newId("call"), origin_id ?? sessionId, new Date()];

  const readAt = (seq: number): void => {
    circumstances.totalsAt = seq;
  };
  const verdictOn: Circumstances["verdictOn"] = async (call, context) => {
    let outage: unknown;
    const history: PolicyContext["known"]["history"] = (filter) =>
      readHistory(queries, { tenant, user, origin, session: sessionId, at }, filter).catch((error: unknown) => {
        if (isOutage(error)) outage = error;
        throw error;
      });
    const known = { id, session: { id: sessionId, metadata }, at, history };
    const tally = state === "started" ? undefined : storedTally(queries, catalog.allowanceKey, tenant, readAt);
    const verdict = await reachVerdict(call, { ...context, agent, rules, known, origin, tally });
    // That is no fault of the rule's, and denies nothing.
    if (outage) throw outage;
    return verdict;
  };
  const caller = { tenant: { id: tenant, vars }, user: { id: user, roles }, agent: agent.id };
  const circumstances: Circumstances = { id, isNew: stored === null, origin, caller, objection, verdictOn };
  return circumstances;
}
