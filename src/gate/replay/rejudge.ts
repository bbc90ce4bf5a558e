// Puts a recorded call before another config, as it stood at the time.
import type { Agent } from "../../agents/agent.ts";
import type { Catalog } from "../../agents/catalog.ts";
import { configServers } from "../../agents/config-agents.ts";
import { alwaysAsking } from "../../agents/override.ts";
import { blankAgent } from "../../agents/resolve.ts";
import type { Customer } from "../../config/define.ts";
import type { CheckedRule } from "../../config/policy.ts";
import type { GateInput, HistoryFilter, PastCall } from "../../config/policy-types.ts";
import { COMPUTABLE } from "../../config/schema.ts";
import { inTime } from "../../tools/in-time.ts";
import { assumedPolicyOf, toolOf } from "../policy/reach.ts";
import type { Objection, PolicyContext } from "../policy/verdict.ts";
import type { CallRecord } from "./records.ts";

export interface Trial {
  catalog: Catalog;
  rules: readonly CheckedRule[];
  tenant: Customer["tenant"];
  history(seq: number, filter: HistoryFilter | undefined): Promise<PastCall[]>;
}

/** What these decide depends on a live session, or on nothing that a config says. */
const NOT_THE_CONFIGS = [
  "cli",
  "journal",
  "authority",
  "disabled",
  "workspace",
  "network",
  "tools",
  "credential",
  "in_background",
];

export function isReplayable({ rule = "", server, inexact }: CallRecord): boolean {
  return !inexact && !NOT_THE_CONFIGS.includes(rule) && (rule !== "input" || server === "app");
}

/** `judged` is the call's last verdict up to `record`. Undefined if too little is known of the call, as when its user was erased. */
export async function caseOf(
  trial: Trial,
  judged: CallRecord,
  { seq, at, input, call_id: id, session_id, server, tool }: CallRecord,
): Promise<{ call: GateInput; context: Omit<PolicyContext, "tally" | "observed"> } | Objection | undefined> {
  if (!input) return undefined;
  const written = agentOf(trial.catalog, judged);
  if (!written)
    return judged.agent === undefined
      ? undefined
      : { rule: "agents", deny: `The config has no agent ${judged.agent}.` };
  const { rule = "", metadata, roles, always_ask } = judged;
  const call = { server, tool, input, tenant: trial.tenant, user: { id: judged.user, roles }, agent: written.id };
  const agent = await withServers(written, call).catch(() => undefined);
  if (!agent) return undefined;
  const chosenByTenant = server !== "app" && (judged.tenant_tools || !trial.catalog.agents.has(agent.id));
  const policy =
    assumedPolicyOf(call, agent, judged.member ? undefined : judged.subagent) ?? (chosenByTenant ? "allow" : undefined);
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

/** A function's servers say which of their tools ask. None is connected to. */
async function withServers(agent: Agent, { server, tenant, user }: GateInput): Promise<Agent> {
  const { mcp } = agent.functions;
  if (!mcp || ["app", "builtin"].includes(server)) return agent;
  return {
    ...agent,
    mcp: configServers(COMPUTABLE.mcp.parse(await inTime(() => mcp(structuredClone({ tenant, user })))), ""),
  };
}

function agentOf(catalog: Catalog, record: CallRecord): Agent | undefined {
  const { agent: id } = record;
  if (id === undefined) return [...catalog.agents.values()].find((agent) => toolOf(agent, record));
  const agent = catalog.agents.get(id) ?? (id.startsWith("agent_") ? blankAgent(catalog, id) : undefined);
  const fixedNetwork = catalog.agents.has(id) && !agent?.functions.network;
  return agent && (fixedNetwork ? agent : { ...agent, network: ["*"] });
}
