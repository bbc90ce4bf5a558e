import type { CheckedConfig } from "./check.ts";
import type { CheckedTerms } from "./policy.ts";

/** The roles that a config asks for: to approve, to be escalated to, or to take a conversation. A function's cannot be known. */
export function namedRoles(config: CheckedConfig): string[] {
  const agents = Object.values(config.agents);
  const tools = [...agents, config.tenantAgents].flatMap((each) => Object.values(each.tools));
  const servers = agents.flatMap(({ mcp }) => Object.values(mcp));
  const terms: (string | CheckedTerms)[] = [
    ...tools.flatMap(({ approval = [], allowances = [] }) => [...approval, ...allowances.map(({ over }) => over)]),
    ...agents.flatMap(({ builtins }) => Object.values(builtins).flat()),
    ...servers.flatMap((server) => (server.tools instanceof Map ? [...server.tools.values()] : [server.tools]).flat()),
  ];
  const approvers = terms.flatMap((each) =>
    typeof each === "string" ? [] : [...each.roles, ...(each.escalate?.to ?? [])],
  );
  return [...new Set([...approvers, ...agents.flatMap(({ handoff }) => handoff?.to ?? [])])];
}
