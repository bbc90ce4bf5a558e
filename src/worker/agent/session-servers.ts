import { type Agent, actingAgent, changeEvery, everyAgent } from "../../agents/agent.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import type { Keyring } from "../../tenants/credentials.ts";
import type { Tool } from "../../tools/tool.ts";
import { McpTools, type OpenCalls } from "./mcp-tools.ts";

const toolsOf = (agent: Agent): Tool[] => everyAgent(agent).flatMap(({ tools }) => tools);

/** The MCP servers of a held session's agent, and of each of its members. */
export class SessionServers {
  readonly #lease: Lease;
  /** By the agent's id. A copy of the coordinator has its id, and so shares its connections. */
  readonly #servers = new Map<string, McpTools>();
  #last: Agent | undefined;

  constructor(lease: Lease) {
    this.#lease = lease;
  }

  /** `base` with the tools that the servers list. The same object for as long as no tool has changed. */
  async withTools(base: Agent, keyring: Keyring, awaited: OpenCalls, unwanted: AbortSignal): Promise<Agent> {
    const listed = new Map<string, Promise<Tool[]>>();
    const list = (agent: Agent): Promise<Tool[]> => {
      const servers = this.#servers.get(agent.id) ?? new McpTools(keyring, this.#lease, agent);
      this.#servers.set(agent.id, servers);
      const own = awaited.filter(({ subagent }) => actingAgent(base, subagent).id === agent.id);
      return servers.list(keyring, own, unwanted);
    };
    const whole = await changeEvery(base, async (agent) => {
      const tools = listed.get(agent.id) ?? list(agent);
      listed.set(agent.id, tools);
      return { ...agent, tools: [...agent.tools, ...(await tools)] };
    });
    const [before, now] = [this.#last && toolsOf(this.#last), toolsOf(whole)];
    if (before?.length !== now.length || now.some((tool, index) => tool !== before[index])) this.#last = whole;
    return this.#last as Agent;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#servers.values()].map((servers) => servers.close()));
  }
}
