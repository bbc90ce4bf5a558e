import type {
  BetaManagedAgentsAgent,
  BetaManagedAgentsAgentToolConfig,
  BetaManagedAgentsSessionThreadAgent,
} from "@anthropic-ai/sdk/resources/beta/agents/agents";
import type { BetaManagedAgentsSessionAgent } from "@anthropic-ai/sdk/resources/beta/sessions/sessions";
import type { BetaManagedAgentsSessionThread } from "@anthropic-ai/sdk/resources/beta/sessions/threads/threads";
import type { ThreadAgent } from "../../agents/roster.ts";
import type { AgentSpec, ToolChoice, ToolSpec } from "../../db/tables/records.ts";
import { wireRoster } from "./agent-roster.ts";
import { wireWebOptions } from "./agent-web-tools.ts";

/** A session's agent, which shows its members whole. */
export function wireSpec(id: string, version: number, spec: AgentSpec): BetaManagedAgentsSessionAgent {
  const own = { id, version, spec };
  const multiagent = wireRoster(spec.multiagent, own, (entry) => wireDefinition(entry as ThreadAgent));
  return { ...wireDefinition(own), multiagent };
}

export function wireThreadAgent(agent: ThreadAgent): BetaManagedAgentsSessionThread["agent"] {
  const definition = wireDefinition(agent);
  const { id: _, version: __, ...unsaved } = definition;
  if (agent.type === "advisor") return { type: "advisor", model: agent.spec.model.id };
  return agent.type === "inline" ? { ...unsaved, type: "inline" } : definition;
}

export function wireDefinition({ id, version, spec }: ThreadAgent): BetaManagedAgentsSessionThreadAgent {
  const { name, description, model, system, tools, mcp, skills } = spec;
  return {
    id,
    type: "agent",
    version,
    name,
    description,
    system,
    model: { id: model.id, ...(model.effort && { effort: { type: model.effort } }) },
    tools: wireTools(tools),
    mcp_servers: mcp.map((server) => ({ type: "url", ...server })),
    skills: skills.map((skill) => ({ type: "custom", skill_id: skill.id, version: skill.version })),
    execution_identity: { type: "service_account" },
  };
}

function wireChoice({ enabled, ask }: ToolChoice): {
  enabled: boolean;
  permission_policy: { type: "always_ask" } | { type: "always_allow" };
} {
  return { enabled, permission_policy: ask ? { type: "always_ask" } : { type: "always_allow" } };
}

function wireTools({ builtins, servers, client }: ToolSpec): BetaManagedAgentsAgent["tools"] {
  const builtin = ({ name, ...choice }: ToolChoice & { name: string }): BetaManagedAgentsAgentToolConfig =>
    ({
      name,
      type: name,
      ...wireChoice(choice),
      ...wireWebOptions(choice.web),
      ...(name === "web_fetch" && { url_sources: null }),
    }) as BetaManagedAgentsAgentToolConfig;
  return [
    ...(builtins
      ? [
          {
            type: "agent_toolset_20260401",
            default_config: wireChoice(builtins.all),
            configs: builtins.each.map(builtin),
          } as const,
        ]
      : []),
    ...servers.map(({ server, all, each }) => ({
      type: "mcp_toolset" as const,
      mcp_server_name: server,
      default_config: wireChoice(all),
      configs: each.map(({ name, ...choice }) => ({ name, ...wireChoice(choice) })),
    })),
    ...client.map(({ name, description, schema, ask }) => ({
      type: "custom" as const,
      name,
      description,
      input_schema: schema,
      ...(ask && { permission_policy: { type: "always_ask" as const } }),
    })),
  ];
}
