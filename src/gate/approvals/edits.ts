import { actingAgent } from "../../agents/agent.ts";
import { resolveAgent } from "../../agents/resolve.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { Confirmation } from "../../sessions/log/events.ts";
import { senderOf } from "../background/defer.ts";
import { type PolicyDeps, readCircumstances } from "../circumstances.ts";
import { getCall } from "../ledger/ledger.ts";
import { allowedBy } from "../policy/allow-rules.ts";
import { assumedPolicyOf } from "../policy/reach.ts";
import type { Objection } from "../policy/verdict.ts";
import { type Approval, getApproval, refuseUnlessTheirs, revisionOf } from "./approvals.ts";
import { editedInput } from "./check-decision.ts";

export type EditDeps = Omit<PolicyDeps, "agent">;

export interface JudgedEdit {
  /** Of the approval that it was an edit of. */
  revision: number;
  objection: Objection | undefined;
}

export type Edits = ReadonlyMap<Confirmation, Promise<JudgedEdit>>;

/** Schemas and rules are the operator's code and may be slow, so they run before the session is locked. */
export async function judgeEdits(
  deps: EditDeps,
  decider: Principal,
  confirmations: readonly Confirmation[],
): Promise<Edits> {
  const edits = new Map<Confirmation, Promise<JudgedEdit>>();
  for (const confirmation of confirmations) {
    if (!confirmation.input || confirmation.result !== "allow") continue;
    const judged = getApproval(deps.queries, decider.tenant, confirmation.tool_use_id).then(async (approval) => {
      refuseUnlessTheirs(decider, approval);
      const edited = approval.status === "pending" ? editedInput(approval.request, confirmation.input) : undefined;
      return { revision: revisionOf(approval), objection: edited && (await objectionTo(deps, approval, edited)) };
    });
    edits.set(confirmation, judged);
    // A failure is for `decide` to meet, in its place among the other checks.
    await Promise.allSettled([judged]);
  }
  return edits;
}

async function objectionTo(
  deps: EditDeps,
  approval: Approval,
  input: Record<string, unknown>,
): Promise<Objection | undefined> {
  const { server, tool, subagent, folders: roots } = approval.request;
  const session = await deps.queries
    .selectFrom("sessions")
    .selectAll()
    .where("id", "=", approval.session_id)
    .executeTakeFirst();
  if (!session) return undefined;
  const { background } = await getCall(deps.queries, approval);
  const sender = background ? await senderOf(deps.queries, session.id, background) : session.turn?.sender;
  if (!sender) return undefined;
  const agent = resolveAgent(deps.catalog, session);
  if (!agent)
    throw new Refusal(
      "unavailable",
      `This server lacks the agent "${session.agent_id}", so it cannot check an edit. Try again, or decide without one.`,
    );
  const request = { server, tool, subagent, toolUseId: approval.tool_use_id };
  const { caller, verdictOn } = await readCircumstances({ ...deps, agent }, session.id, sender, request);
  const call = { ...caller, server, tool, input };
  const none = async (): Promise<undefined> => undefined;
  const policy = assumedPolicyOf(call, agent, subagent);
  const verdict = await verdictOn(call, { policy, roots, observed: none, findGrant: none, repeats: none });
  if ("deny" in verdict) return verdict;
  // The agent's process has the last word on these, and matches more than this does.
  const denyRule = await allowedBy(actingAgent(agent, subagent).permissions.deny, call, roots ?? []);
  return denyRule ? { rule: "permissions.deny", deny: `The rule ${denyRule} denies it.` } : undefined;
}
