// Puts a recorded call before another config, as it stood at the time.
import type { Agent } from "../../agents/agent.ts";
import type { Catalog } from "../../agents/catalog.ts";
import { alwaysAsking, blankAgent } from "../../agents/resolve.ts";
import type { Customer } from "../../config/define.ts";
import type { CheckedRule } from "../../config/policy.ts";
import type { GateInput, HistoryFilter, PastCall } from "../../config/policy-types.ts";
import { assumedPolicyOf, toolOf } from "../policy/reach.ts";
import type { PolicyContext } from "../policy/verdict.ts";
import type { CallRecord } from "./records.ts";

export interface Trial {
  catalog: Catalog;
  rules: readonly CheckedRule[];
  tenant: Customer["tenant"];
  history(seq: number, filter: HistoryFilter | undefined): Promise<PastCall[]>;
}

/** What these decide depends on a live session, or on nothing that a config says. */
const NOT_THE_CONFIGS = ["cli", "journal", "authority", "disabled", "workspace", "network", "tools", "credential"];

export function isReplayable({ rule = "", server }: CallRecord): boolean {
  return !NOT_THE_CONFIGS.includes(rule) && (rule !== "input" || server === "app");
}

/** `judged` is the call's last verdict up to `record`. Undefined if its user was erased, or the config lacks its agent. */
export function caseOf(
  trial: Trial,
  judged: CallRecord,
  { seq, at, input, call_id: id, session_id, server, tool }: CallRecord,
): { call: GateInput; context: Omit<PolicyContext, "tally" | "observed"> } | undefined {
  const agent = agentOf(trial.catalog, judged);
  if (!agent || !input) return undefined;
  const { rule = "", metadata, roles, always_ask } = judged;
  const call = { server, tool, input, tenant: trial.tenant, user: { id: judged.user, roles }, agent: agent.id };
  const chosenByTenant = server !== "app" && (judged.tenant_tools || !trial.catalog.agents.has(agent.id));
  const policy = assumedPolicyOf(call, agent, judged.subagent) ?? (chosenByTenant ? "allow" : undefined);
  // Which file a path led to is not on record.
  const waived = rule.startsWith("grant_") || agent.permissions.allow.includes(rule.replace("permissions.allow: ", ""));
  return {
    call,
    context: {
      agent,
      policy: policy && always_ask ? alwaysAsking(policy) : policy,
      rules: trial.rules,
      roots: undefined,
      origin: judged.origin_id ?? session_id,
      known: {
        id,
        session: { id: session_id, metadata },
        at: new Date(at),
        history: (filter) => trial.history(seq, filter),
      },
      findGrant: async () => (waived ? rule : undefined),
      repeats: async () => ((judged.repeat ?? rule === "repeat") ? "unknown" : undefined),
    },
  };
}

function agentOf(catalog: Catalog, record: CallRecord): Agent | undefined {
  const { agent: id } = record;
  if (id === undefined) return [...catalog.agents.values()].find((agent) => toolOf(agent, record));
  const agent = catalog.agents.get(id) ?? (id.startsWith("agent_") ? blankAgent(catalog, id) : undefined);
  const fixedNetwork = catalog.agents.has(id) && !agent?.functions.network;
  return agent && (fixedNetwork ? agent : { ...agent, network: ["*"] });
}
