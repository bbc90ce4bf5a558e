import { type Agent, actingAgent } from "../../agents/agent.ts";
import { limitSearch } from "../../egress/limit-search.ts";
import type { ModelRequest } from "../../egress/model-proxy.ts";
import type { CallRequest } from "../../gate/call-request.ts";
import { webLimits } from "../../gate/policy/web-limits.ts";
import { agentIdOf } from "./subagents.ts";

/**
 * A request for a web search, held to the lists of the agent whose call of web_search is `running`, or else why it may not
 * go out. If it names no such agent, the lists of them all apply.
 */
export function holdSearch(
  request: ModelRequest,
  agent: Agent,
  running: readonly CallRequest[],
): ModelRequest | string {
  if (!request.body || running.length === 0) return "A web search must pass the gate, as a call of web_search.";
  const own = running.filter((call) => call.agentId === agentIdOf(request));
  const callers = (own.length > 0 ? own : running).map(({ subagent }) => actingAgent(agent, subagent));
  const body = limitSearch(
    request.body,
    callers.flatMap((caller) => webLimits(caller, "web_search")),
  );
  return typeof body === "string" ? body : { ...request, body };
}
