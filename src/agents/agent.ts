import type { BuiltinName, Condition } from "../config/define.ts";
import type { CheckedMemoryStores } from "../config/memory-stores.ts";
import type { CheckedPackages } from "../config/packages.ts";
import type { Policy } from "../config/policy.ts";
import type { AgentFunctions } from "../config/schema.ts";
import type { CheckedSecrets } from "../config/secrets.ts";
import type { Caps } from "../config/settings.ts";
import type { ToolInput } from "../config/tool-input.ts";
import type { AgentSpec, Effort } from "../db/tables/records.ts";
import type { Lifecycle } from "../db/tables/sessions.ts";
import { matchesHost } from "../net/hosts.ts";
import type { McpServer } from "../tools/mcp-server.ts";
import type { Tool } from "../tools/tool.ts";
import type { Skill } from "./skill.ts";

/** The one form of an agent, wherever it was defined. */
export interface Agent {
  id: string;
  /** 1 for an agent from the config. */
  version: number;
  description: string | null;
  available?: Condition | undefined;
  /** The parts that these give are blank until the agent is tailored to a session. */
  functions: AgentFunctions;
  model: string;
  effort?: Effort | undefined;
  system: string | null;
  tools: Tool[];
  builtins: Partial<Record<BuiltinName, Policy>>;
  permissions: { allow: string[]; ask: string[]; deny: string[] };
  subagents: Record<string, { description: string; system: string; tools: string[]; model: string }>;
  mcp: McpServer[];
  skills: Skill[];
  /** Uploaded skills, which a worker loads into `skills`. */
  storedSkills: AgentSpec["skills"];
  /** The folders of computed skills, which it loads too. */
  skillFolders: string[];
  output: ToolInput | undefined;
  /** Host patterns. A host must match both lists. */
  network: string[];
  networkBound: string[];
  memory: "user" | "tenant" | undefined;
  /** The config's. A session may have more of each, from its resources, its environment and its vaults. */
  memoryStores?: CheckedMemoryStores | undefined;
  packages?: CheckedPackages | undefined;
  secrets?: CheckedSecrets | undefined;
  lifecycle: Lifecycle;
  caps: Caps;
  sleepAfterMs: number;
  handoff: { to: string } | undefined;
  frontEndTools: boolean;
}

/** A model that is yet to be computed is left out. */
export function modelsOf(agent: Agent): string[] {
  return [...new Set([agent.model, ...Object.values(agent.subagents).map(({ model }) => model)])].filter(Boolean);
}

export function usesFiles({ builtins }: Agent): boolean {
  return Boolean(builtins.bash || builtins.read || builtins.write || builtins.edit || builtins.glob || builtins.grep);
}

export function mayReach({ network, networkBound }: Agent, host: string, port: number): boolean {
  return matchesHost(network, host, port) && matchesHost(networkBound, host, port);
}

/** Whether a subagent's list names a tool, or the MCP server that has it. */
export function lists(names: readonly string[], { server, tool }: { server: string; tool: string }): boolean {
  return names.includes(["app", "builtin", "client"].includes(server) ? tool : server);
}
