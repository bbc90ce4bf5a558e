// Whether an agent has a tool at all, and what a built-in may touch.
import { type Agent, actingAgent, lists, subagentOf } from "../../agents/agent.ts";
import type { BuiltinName } from "../../config/define.ts";
import type { Policy } from "../../config/policy.ts";
import type { GateInput } from "../../config/policy-types.ts";
import { hostOf } from "../../net/hosts.ts";
import type { Tool } from "../../tools/tool.ts";
import { guardPaths, type Root } from "./path-guard.ts";
import { whyNoFetch } from "./web-limits.ts";

type Named = Pick<GateInput, "server" | "tool">;

export function toolOf(
  agent: Agent,
  { server, tool, subagent }: Named & { subagent?: string | undefined },
): Tool | undefined {
  return actingAgent(agent, subagent).tools.find((known) => known.server === server && known.name === tool);
}

export const isQuestion = ({ server, tool }: Named): boolean => server === "builtin" && tool === "ask_user";

export const isOutput = ({ server, tool }: Named): boolean => server === "builtin" && tool === "structured_output";

/** Undefined for a tool that this agent, or this subagent, does not have. */
export function policyOf(call: GateInput, agent: Agent, subagent: string | undefined): Policy | undefined {
  const caller = subagentOf(agent, subagent);
  if (caller?.member) return policyOf(call, caller.member, undefined);
  if (subagent !== undefined && !lists(caller?.tools ?? [], call)) return undefined;
  if (call.server !== "builtin") {
    const tool = toolOf(agent, call);
    return tool && (tool.approval ?? "allow");
  }
  if (call.tool === "structured_output") return agent.output && "allow";
  if (call.tool === "skill")
    return agent.skills.some(({ name }) => name === String(call.input.skill).replace(/^\/?(skills:)?/, ""))
      ? "allow"
      : undefined;
  if (call.tool === "agent") {
    const declared = Object.hasOwn(agent.subagents, String(call.input.subagent_type)) && !call.input.isolation;
    return declared ? "allow" : undefined;
  }
  return Object.hasOwn(agent.builtins, call.tool) ? agent.builtins[call.tool as BuiltinName] : undefined;
}

/** The same away from a worker, which alone knows a server's tools and a session's skills. The call is taken to name a real one. */
export function assumedPolicyOf(call: GateInput, agent: Agent, subagent: string | undefined): Policy | undefined {
  const member = subagentOf(agent, subagent)?.member;
  if (member) return assumedPolicyOf(call, member, undefined);
  if (call.server === "builtin" && (call.tool === "skill" || (call.tool === "agent" && agent.roster))) return "allow";
  if (call.server === "builtin" || call.server === "app" || toolOf(agent, call)) return policyOf(call, agent, subagent);
  const server = agent.mcp.find(({ name }) => name === call.server);
  if (server) return server.policy(call.tool);
  return ["client", "team"].includes(call.server) ? "allow" : undefined;
}

/** Why a built-in may not touch what its input names. With no `roots`, paths are not looked at. */
export async function outOfReach(
  { server, tool, input }: GateInput,
  agent: Agent,
  roots: readonly Root[] | undefined,
): Promise<{ rule: string; deny: string } | undefined> {
  if (server !== "builtin") return undefined;
  const outside = roots && (await guardPaths(tool, input, roots));
  if (outside) return { rule: "workspace", deny: outside };
  // The CLI would read the file that such a word names, unseen (see test/slow/skills.test.ts).
  if (tool === "skill" && /(?<![\w.+-])@/.test(String(input.args ?? "")))
    return { rule: "input", deny: "Not run: a skill's arguments may not have a word that starts with @." };
  if (tool === "agent" && subagentOf(agent, String(input.subagent_type))?.member && (input.model || input.effort))
    return { rule: "input", deny: "Not run: that agent has its own model and effort. Call it again without them." };
  const why = tool === "web_fetch" && whyNotFetched(agent, String(input.url));
  return why ? { rule: "network", deny: `Not run: ${why}.` } : undefined;
}

/** The proxy would refuse a host outside the network too, but nobody should be asked to approve it first. */
function whyNotFetched(agent: Agent, address: string): string | undefined {
  if (!URL.canParse(address)) return "that host is not in this agent's network";
  const url = new URL(address);
  // The CLI fetches over https alone.
  return whyNoFetch(agent, hostOf(url), Number(url.port || 443));
}
