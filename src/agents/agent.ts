import type { BuiltinName, Condition } from "../config/define.ts";
import type { CheckedMemoryStores } from "../config/memory-stores.ts";
import type { CheckedPackages } from "../config/packages.ts";
import type { Policy } from "../config/policy.ts";
import type { AgentFunctions } from "../config/schema.ts";
import type { CheckedSecrets } from "../config/secrets.ts";
import type { Caps } from "../config/settings.ts";
import type { ToolInput } from "../config/tool-input.ts";
import type { WebTools } from "../config/web.ts";
import type { AgentSpec, Effort, Roster } from "../db/tables/records.ts";
import type { Lifecycle } from "../db/tables/sessions.ts";
import { matchesHost } from "../net/hosts.ts";
import type { McpServer } from "../tools/mcp-server.ts";
import type { Tool } from "../tools/tool.ts";
import type { ThreadAgent } from "./roster.ts";
import type { Skill } from "./skill.ts";

export interface Subagent {
  description: string;
  system: string;
  /** Names of its agent's tools, built-ins and servers. */
  tools: string[];
  model: string;
  /** Set for a member of a roster, which takes none of those: it is an agent of its own. */
  member?: Agent;
  shown?: ThreadAgent;
}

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
  /** Once it is resolved for a session, these include the members of its `roster`. */
  subagents: Record<string, Subagent>;
  roster?: Roster | undefined;
  /** Set on a member. What binds its coordinator binds it too. */
  coordinator?: Pick<Agent, "network" | "networkBound" | "available">;
  /** Every list in these applies. Of any other option, the first counts. */
  web: WebTools[];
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

export function subagentOf({ subagents }: Agent, name: string | null | undefined): Subagent | undefined {
  return typeof name === "string" && Object.hasOwn(subagents, name) ? subagents[name] : undefined;
}

/** Whose tools and policies count for a call by this subagent: a member's own, or else its agent's. */
export function actingAgent(agent: Agent, subagent: string | null | undefined): Agent {
  return subagentOf(agent, subagent)?.member ?? agent;
}

/** An agent, and then its members. */
export function everyAgent(agent: Agent): Agent[] {
  return [agent, ...Object.values(agent.subagents).flatMap(({ member }) => member ?? [])];
}

/** The agent with `change` made to it and to each of its members. */
export async function changeEvery(agent: Agent, change: (each: Agent) => Promise<Agent>): Promise<Agent> {
  const [own, ...subagents] = await Promise.all([
    change(agent),
    ...Object.entries(agent.subagents).map(async ([name, subagent]) => {
      return [name, subagent.member ? { ...subagent, member: await change(subagent.member) } : subagent] as const;
    }),
  ]);
  return { ...own, subagents: Object.fromEntries(subagents) };
}

export function hasShell(agent: Agent): boolean {
  return everyAgent(agent).some(({ builtins }) => builtins.bash);
}

export function usesFiles(agent: Agent): boolean {
  return everyAgent(agent).some(({ builtins: { bash, read, write, edit, glob, grep } }) =>
    Boolean(bash || read || write || edit || glob || grep),
  );
}

export function mayReach(agent: Agent, host: string, port: number): boolean {
  return [agent, agent.coordinator ?? agent].every(
    ({ network, networkBound }) => matchesHost(network, host, port) && matchesHost(networkBound, host, port),
  );
}

/** Whether a subagent's list names a tool, or the MCP server that has it. */
export function lists(names: readonly string[], { server, tool }: { server: string; tool: string }): boolean {
  return names.includes(["app", "builtin", "client"].includes(server) ? tool : server);
}
