// An agent of the config can be edited under its sessions. These say what a session runs with now.
import { createHash, createHmac } from "node:crypto";
import type { AgentSnapshot } from "../db/tables/sessions.ts";
import type { Agent } from "./agent.ts";
import type { Catalog } from "./catalog.ts";
import { describeOverridden } from "./describe.ts";
import { baseAgent, type Pinned, resolveAgent } from "./resolve.ts";

export interface Revision {
  agent: AgentSnapshot;
  revision: string;
}

/** A hash of the prompt, model and tools. What an MCP server lists is not the definition's, and does not count. */
export function revisionOf(catalog: Catalog, agent: Agent): string {
  const { agents, revisionKey } = catalog;
  const { id, model, effort, system, tools, builtins, mcp } = agent;
  const subagents = Object.fromEntries(
    Object.entries(agent.subagents).map(([name, each]) => [
      name,
      each.member ? [each.description, revisionOf(catalog, each.member)] : each,
    ]),
  );
  const offered = tools.map(({ server, name, description, inputSchema }) => [server, name, description, inputSchema]);
  const parts = [model, effort, system, offered, Object.keys(builtins).sort(), subagents, mcp.map(({ name }) => name)];
  // A session's own prompt may name its user, and the hash outlives their erasure. A guess must not be able to match it.
  const isOwn = agents.has(id) && agents.get(id)?.system !== system;
  return (isOwn ? createHmac("sha256", revisionKey) : createHash("sha256"))
    .update(JSON.stringify(parts))
    .digest("hex")
    .slice(0, 16);
}

/** For a session whose agent this process has. */
export function currentRevision(catalog: Catalog, session: Pinned): Revision {
  const { overrides } = session.agent;
  const base = overrides && baseAgent(catalog, session);
  return {
    agent: base ? describeOverridden(base, overrides) : session.agent,
    revision: revisionOf(catalog, resolveAgent(catalog, session) as Agent),
  };
}
