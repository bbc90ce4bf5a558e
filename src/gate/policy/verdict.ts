import { type Agent, subagentOf } from "../../agents/agent.ts";
import { type CheckedApproval, type CheckedRule, type Policy, placeOf } from "../../config/policy.ts";
import type { GateInput, RuleInput } from "../../config/policy-types.ts";
import { inTime } from "../../tools/in-time.ts";
import { type Inexact, isDelegation } from "../call-request.ts";
import { allowedBy } from "./allow-rules.ts";
import type { Claim, Tally } from "./claims.ts";
import { type Consult, consulter, isTrue, orDenied, parseInput } from "./consult.ts";
import { claimsOf, overdrafts } from "./overdrafts.ts";
import type { Root } from "./path-guard.ts";
import { isQuestion, outOfReach, toolOf } from "./reach.ts";
import { type ApprovalRequirement, BY_THE_USER, requirementFor, whoIn, withSharedTerms } from "./requirements.ts";
import { type Observation, readAnswer } from "./rules.ts";

export interface Objection {
  rule: string;
  deny: string;
  cause?: unknown;
  /** "cancelled" for a call that nothing forbids, and that is only not needed. Default: "denied". */
  outcome?: "denied" | "cancelled";
}

/** With no requirements, it is allowed. */
export type Verdict = Objection | { rule: string; requirements: ApprovalRequirement[]; claims: Claim[] };

/** What became of an identical call in the session that was cut off, unless it is known to have failed. */
export type Repeat = "unknown" | "succeeded" | undefined;

export interface PolicyContext {
  agent: Agent;
  /** What the agent's definition says of the tool. Undefined if it has no such tool. */
  policy: Policy | undefined;
  rules: readonly CheckedRule[];
  roots: readonly Root[] | undefined;
  /** The rest of what a rule is given. */
  known: Omit<RuleInput, keyof GateInput>;
  /** The session that this one was forked from, at any remove, or else itself. */
  origin: string;
  /** Undefined for a call that has started before, and so is already counted. */
  tally: Tally | undefined;
  observed(observation: Observation): void;
  /** Names a grant that covers the call. */
  findGrant(): Promise<string | undefined>;
  repeats(): Promise<Repeat>;
}

const REPEATS = {
  unknown: "An identical call was cut off, and may have had its effect.",
  succeeded: "An identical call was cut off, and an admin has found that it had its effect.",
};

/** What the operator's policy makes of a call, before any approval is counted. */
export async function reachVerdict(call: GateInput, context: PolicyContext): Promise<Verdict> {
  const { agent, policy, roots } = context;
  if (!policy) return { rule: "tools", deny: whyLacking(call, agent) };
  const parsed = await parseInput(call, agent);
  if (parsed?.ok === false) return { rule: "input", deny: `The input of ${call.tool} is invalid. ${parsed.problem}` };
  const consult = consulter(call, context);

  const objection = (await outOfReach(call, agent, roots)) ?? (await unavailable(call, agent));
  if (objection) return objection;
  const ofRules = await applyRules(context, consult);
  if ("deny" in ofRules) return ofRules;
  const claims = await claimsOf(call, context, parsed);
  if ("deny" in claims) return claims;
  const [ofAllowances, repeat] = await Promise.all([
    overdrafts(claims, context.tally),
    !isQuestion(call) && context.repeats(),
  ]);
  if ("deny" in ofAllowances) return ofAllowances;
  const approvals = policy === "allow" ? [] : policy;
  const ofTool = await applyApprovals(call, approvals, consult);
  if ("deny" in ofTool) return ofTool;

  const ofRepeat = repeat ? [{ ...BY_THE_USER, rule: "repeat", reason: REPEATS[repeat], waivable: false }] : [];
  const all = [...ofRules, ...ofTool, ...ofAllowances, ...ofRepeat];
  const requirements = withSharedTerms(all, ofTool.length > 0 ? ofTool : approvals);
  const [first] = requirements;
  if (!first) return { rule: "default", requirements, claims };
  if (requirements.every(({ waivable }) => waivable)) {
    const allowRule = await allowedBy(agent.permissions.allow, call, roots ?? []);
    const waiver = allowRule ? `permissions.allow: ${allowRule}` : await context.findGrant();
    if (waiver) return { rule: waiver, requirements: [], claims };
  }
  return { rule: first.rule, requirements, claims };
}

function whyLacking(call: GateInput, { subagents }: Agent): string {
  const names = isDelegation(call) ? Object.keys(subagents) : [];
  if (names.length === 0) return `This agent has no tool named ${call.tool}.`;
  return `Not run: give one of ${JSON.stringify(names)} as subagent_type, and no isolation.`;
}

function unavailable(call: GateInput, agent: Agent): Promise<Objection | undefined> {
  const { tenant, user } = call;
  const delegate = isDelegation(call) ? String(call.input.subagent_type) : undefined;
  const concerned = [agent.coordinator, agent, toolOf(agent, call), subagentOf(agent, delegate)?.member];
  return orDenied("available", async () => {
    for (const available of new Set(concerned.map((each) => each?.available))) {
      if (!available || isTrue("available", await inTime(() => available(structuredClone({ tenant, user }))))) continue;
      return { rule: "available", deny: `Not run: ${call.tool} is not available to this user now.` };
    }
    return undefined;
  });
}

async function applyRules(context: PolicyContext, consult: Consult): Promise<ApprovalRequirement[] | Objection> {
  const requirements: ApprovalRequirement[] = [];
  for (const { name: rule, observes, check } of context.rules) {
    const answer = await orDenied(rule, async () => readAnswer(await consult(check)));
    if (!answer) continue;
    if (observes) context.observed({ ...answer, rule });
    else if ("deny" in answer) return { ...answer, rule };
    else {
      const reason = `A rule requires approval by ${whoIn(answer.ask)}.`;
      requirements.push({ ...answer.ask, rule, reason, waivable: false });
    }
  }
  return requirements;
}

async function applyApprovals(
  call: GateInput,
  approvals: readonly CheckedApproval[],
  consult: Consult,
): Promise<ApprovalRequirement[] | Objection> {
  const place = call.server === "builtin" ? `builtins.${call.tool}` : `tools.${call.tool}.approval`;
  const requirements: ApprovalRequirement[] = [];
  for (const [index, { when, ...terms }] of approvals.entries()) {
    const rule = placeOf(place, approvals, index);
    const applies = await orDenied(rule, async () => !when || isTrue("when", await consult(when)));
    if (typeof applies !== "boolean") return applies;
    if (applies && !(isQuestion(call) && index === 0)) requirements.push(requirementFor(terms, rule));
  }
  if (!isQuestion(call)) return requirements;
  const { when: _, ...terms }: CheckedApproval = approvals[0] ?? BY_THE_USER;
  const question = { rule: place, reason: "The agent asks a question.", waivable: false, wantsAnswers: true };
  return [...requirements, { ...terms, ...question }];
}

export function wouldRound({ numbers }: Inexact): Objection {
  const listed = numbers.slice(0, 5).map((digits) => digits.slice(0, 100));
  return {
    rule: "input",
    deny:
      `Not run: a JSON number keeps about 15 digits here, so ${listed.join(", ")} would have reached the tool changed. ` +
      "Give it as a string if the tool takes one, or with fewer digits if they do not matter. If not, tell the user.",
  };
}
