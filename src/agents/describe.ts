import type { Policy } from "../config/policy.ts";
import type { AgentSpec, Overrides, ToolChoice, Toolset } from "../db/tables/records.ts";
import type { AgentSnapshot } from "../db/tables/sessions.ts";
import type { Agent } from "./agent.ts";
import { choiceFor, TOOLSET } from "./catalog.ts";

export const NO_PARTS = {
  description: null,
  system: null,
  tools: { builtins: null, servers: [], client: [] },
  mcp: [],
  skills: [],
};

const choiceOf = (policy: Policy | undefined): ToolChoice => ({
  enabled: policy !== undefined,
  ask: typeof policy === "object",
});

/**
 * An agent of the config as any user may see it. Its servers' addresses and its skills are the operator's business, and a
 * computed prompt is for admins.
 */
export function describeAgent(agent: Agent): AgentSpec {
  const { id, description, model, system, tools, builtins, mcp, functions, roster } = agent;
  const own = TOOLSET.filter((name) => builtins[name]).map((name) => {
    const web = name === "web_fetch" || name === "web_search" ? agent.web[0]?.[name] : undefined;
    return { name, ...choiceOf(builtins[name]), ...(web && { web }) };
  });
  const app = {
    server: "app",
    all: choiceOf("allow"),
    each: tools.map(({ name, approval }) => ({ name, ...choiceOf(approval ?? "allow") })),
  };
  return {
    name: id,
    description,
    model: { id: model },
    system: functions.system ? null : system,
    mcp: [],
    skills: [],
    ...(roster && { multiagent: roster }),
    tools: {
      builtins: own.length > 0 ? { all: choiceOf(undefined), each: own } : null,
      servers: [
        ...(tools.length > 0 ? [app] : []),
        ...mcp.map(({ name, policy }) => ({ server: name, all: choiceOf(policy("")), each: [] })),
      ],
      client: [],
    },
  };
}

/** The same with an admin's overrides. A tool that keeps the operator's approval shows it, whatever they say. */
export function describeOverridden(base: Agent, overrides: Overrides): AgentSnapshot {
  const spec = { ...describeAgent(base), ...overrides };
  const withApprovals = (app: Toolset): Toolset["each"] => {
    const asking = base.tools
      .filter(({ name, approval }) => approval && choiceFor(app, name).enabled && !choiceFor(app, name).ask)
      .map(({ name }) => ({ name, enabled: true, ask: true }));
    return [...app.each.filter(({ name }) => !asking.some((tool) => tool.name === name)), ...asking];
  };
  const servers = spec.tools.servers.map((set) => (set.server === "app" ? { ...set, each: withApprovals(set) } : set));
  return { ...spec, tools: { ...spec.tools, servers }, overrides };
}
