// Makes the members of a roster subagents of their coordinator.
import type { Agent, Subagent } from "./agent.ts";
import type { ThreadAgent } from "./roster.ts";

/** What the CLI calls the coordinator, so no member can have this name. */
export const COORDINATOR = "tenantry-coordinator";

export interface Member {
  agent: Agent;
  shown: ThreadAgent;
}

/** `coordinator` with its members, each held to its network, its domain lists and its `available`. */
export function withMembers(coordinator: Agent, members: readonly Member[]): Agent {
  const subagents = new Map<string, Subagent>(Object.entries(coordinator.subagents));
  const agents = [coordinator, ...members.map(({ agent }) => agent)];
  for (const { agent, shown } of members) {
    const { ask_user: _, ...builtins } = agent.builtins;
    const member: Agent = {
      ...agent,
      builtins,
      permissions: withSharedRules(agent, agents),
      subagents: {},
      roster: undefined,
      output: undefined,
      web: [...agent.web, ...coordinator.web],
      coordinator,
    };
    const name = freeName(shown.spec.name, subagents);
    const description = agent.description || `The agent ${name}.`;
    subagents.set(name, { description, system: agent.system ?? "", tools: [], model: agent.model, member, shown });
  }
  return {
    ...coordinator,
    permissions: withSharedRules(coordinator, agents),
    subagents: Object.fromEntries(subagents),
  };
}

/** The CLI has one set of rules for the built-ins of a whole process, so what denies or asks for one agent does for all. */
function withSharedRules({ permissions }: Agent, agents: readonly Agent[]): Agent["permissions"] {
  const rules = (kind: "ask" | "deny"): string[] => {
    const shared = agents.flatMap((agent) => agent.permissions[kind].filter((rule) => !rule.startsWith("mcp__")));
    return [...new Set([...permissions[kind], ...shared])];
  };
  return { ...permissions, ask: rules("ask"), deny: rules("deny") };
}

/** One line that a model can repeat, and that the CLI takes: it drops an agent whose name starts with "-". */
function freeName(given: string, taken: ReadonlyMap<string, unknown>): string {
  const line = given
    .toWellFormed()
    .normalize()
    .replace(/[\s\p{Cc}]+/gu, " ");
  const name = line.replace(/^[ -]+| $/g, "") || "agent";
  for (let count = 1; ; count++) {
    const candidate = count === 1 ? name : `${name} ${count}`;
    const isReserved = candidate === "__proto__" || candidate.toLowerCase().replace(/[ _]/g, "-") === COORDINATOR;
    if (!isReserved && !taken.has(candidate)) return candidate;
  }
}
