import { actingAgent } from "../../agents/agent.ts";
import type { Deferral } from "../../db/tables/calls.ts";
import type { Tool } from "../../tools/tool.ts";
import { Advance, type AdvanceContext } from "../advance.ts";
import { judge } from "../judge.ts";
import type { Call } from "../ledger/ledger.ts";
import { Phases } from "../phases.ts";
import { allowedBy } from "../policy/allow-rules.ts";
import { toolOf } from "../policy/reach.ts";

/**
 * Takes a call in the background through the gate again, with no process, now that what it waited for has come. It then has its
 * result in the ledger, or waits for something else.
 */
export async function takeUp(context: AdvanceContext, call: Call, { asks }: Deferral): Promise<void> {
  const { tool_use_id: toolUseId, server, tool, input, subagent } = call;
  const request = { toolUseId, server, tool, input, subagent: subagent ?? undefined };
  // The agent's process applies these to any other call, and one may have been added since.
  const denyRule = await allowedBy(actingAgent(context.agent, subagent).permissions.deny, request, []);
  const objection = denyRule ? { rule: "cli", deny: `Not run: the rule ${denyRule} denies it.` } : undefined;
  const ruling = await judge(context, request, objection);
  if ("deny" in ruling) return;
  const advance = new Advance(context, new Phases(() => {}));
  await advance.finish(toolOf(context.agent, request) as Tool, request, ruling, asks);
}
