import type { Agent } from "../../agents/agent.ts";
import type { CheckedApproval, CheckedRule, CheckedTerms, FromCall, Policy } from "../../config/policy.ts";
import type { GateInput, RuleInput } from "../../config/policy-types.ts";
import type { Parsed } from "../../config/tool-input.ts";
import { inTime } from "../../tools/in-time.ts";
import type { Inexact } from "../call-request.ts";
import { allowedBy } from "./allow-rules.ts";
import { type Claim, claimOf, fits, overdraftDenial, overdraftOf, type Tally } from "./claims.ts";
import type { Root } from "./path-guard.ts";
import { isOutput, isQuestion, outOfReach, toolOf } from "./reach.ts";
import { type ApprovalRequirement, BY_THE_USER, sharedTerms, whoIn } from "./requirements.ts";
import { type Observation, RULE_FAILED, readAnswer } from "./rules.ts";

export interface Objection {
  rule: string;
  deny: string;
  cause?: unknown;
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

type Consult = (check: FromCall) => Promise<unknown>;

/** What the operator's policy makes of a call, before any approval is counted. */
export async function reachVerdict(call: GateInput, context: PolicyContext): Promise<Verdict> {
  const { agent, policy, roots } = context;
  if (!policy) return { rule: "tools", deny: `This agent has no tool named ${call.tool}.` };
  const parsed = await parse(call, agent);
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
  const shared = sharedTerms(ofTool.length > 0 ? ofTool : approvals);
  const requirements = [...ofRules, ...ofTool, ...ofAllowances, ...ofRepeat].map((requirement) => ({
    ...requirement,
    editable: requirement.editable ?? shared.editable,
    expiresMs: requirement.expiresMs ?? (outlasts(shared, requirement) ? shared.expiresMs : undefined),
  }));
  const [first] = requirements;
  if (!first) return { rule: "default", requirements, claims };
  if (requirements.every(({ waivable }) => waivable)) {
    const allowRule = await allowedBy(agent.permissions.allow, call, roots ?? []);
    const waiver = allowRule ? `permissions.allow: ${allowRule}` : await context.findGrant();
    if (waiver) return { rule: waiver, requirements: [], claims };
  }
  return { rule: first.rule, requirements, claims };
}

/** An expiry that is taken over must not keep an approval from escalating. */
const outlasts = ({ expiresMs = 0 }: Partial<CheckedTerms>, { escalate }: CheckedTerms): boolean =>
  expiresMs > (escalate?.afterMs ?? 0);

function parse(call: GateInput, agent: Agent): Promise<Parsed | undefined> {
  return inTime(() => (isOutput(call) ? agent.output : toolOf(agent, call))?.parse(structuredClone(call.input)));
}

/** The operator's code sees the input as the tool will get it. Each function gets a parse of its own, since a copy would lose any class. */
function consulter(
  call: GateInput,
  { agent, known: { history, ...known } }: Pick<PolicyContext, "agent" | "known">,
): Consult {
  return async (check) => {
    const [seen, fresh] = [structuredClone({ ...call, ...known }), await parse(call, agent)];
    if (fresh?.ok === false) throw new Error(fresh.problem);
    const given = fresh ? { ...seen, input: fresh.value } : seen;
    // Not enumerable, so that a rule can still copy its argument or send it to a thread.
    return inTime(() => check(Object.defineProperty(given, "history", { value: history }) as RuleInput));
  };
}

/** Whatever fails in the operator's code denies the call. */
function orDenied<Value>(rule: string, work: () => Promise<Value>): Promise<Value | Objection> {
  return work().catch((cause: unknown) => ({ rule, deny: RULE_FAILED, cause }));
}

function unavailable(call: GateInput, agent: Agent): Promise<Objection | undefined> {
  const { tenant, user } = call;
  return orDenied("available", async () => {
    for (const available of [agent.available, toolOf(agent, call)?.available]) {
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

export async function claimsOf(
  call: GateInput,
  context: Pick<PolicyContext, "agent" | "known" | "origin" | "tally">,
  parsed?: Parsed,
): Promise<Claim[] | Objection> {
  const { agent, origin, tally } = context;
  const claims: Claim[] = [];
  const { allowances = [] } = toolOf(agent, call) ?? {};
  if (!tally || allowances.length === 0) return claims;
  const read = parsed ?? (await parse(call, agent));
  const input = (read?.ok ? read.value : call.input) as GateInput["input"];
  const claimant = { ...call, input, origin, consult: consulter(call, context) };
  for (const [index, allowance] of allowances.entries()) {
    const rule = `tools.${call.tool}.allowances[${index}]`;
    const claim = await orDenied(rule, () => claimOf({ ...allowance, rule }, claimant, tally.keyOf));
    if ("deny" in claim) return { ...claim, rule };
    claims.push(claim);
  }
  return claims;
}

export async function overdrafts(
  claims: Claim[],
  tally: Tally | undefined,
): Promise<ApprovalRequirement[] | Objection> {
  const totals = claims.length > 0 && tally ? await tally.used(claims) : [];
  const requirements: ApprovalRequirement[] = [];
  for (const [index, claim] of claims.entries()) {
    const [{ rule, over }, used] = [claim, totals[index] as string];
    if (fits(claim, used)) continue;
    const overdraft = overdraftOf(claim, used);
    if (over === "deny") return { rule, deny: overdraftDenial(overdraft) };
    requirements.push({ ...needs(over, rule), waivable: false, overdraft });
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
    const rule = approvals.length > 1 ? `${place}[${index}]` : place;
    const applies = await orDenied(rule, async () => !when || isTrue("when", await consult(when)));
    if (typeof applies !== "boolean") return applies;
    if (applies && !(isQuestion(call) && index === 0)) requirements.push(needs(terms, rule));
  }
  if (!isQuestion(call)) return requirements;
  const { when: _, ...terms }: CheckedApproval = approvals[0] ?? BY_THE_USER;
  const question = { rule: place, reason: "The agent asks a question.", waivable: false, wantsAnswers: true };
  return [...requirements, { ...terms, ...question }];
}

function needs(terms: CheckedTerms, rule: string): ApprovalRequirement {
  const waivable = terms.roles.length === 0;
  return { ...terms, rule, waivable, reason: `This call needs approval${waivable ? "" : ` by ${whoIn(terms)}`}.` };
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

function isTrue(key: string, answer: unknown): boolean {
  if (typeof answer === "boolean") return answer;
  throw new Error(`\`${key}\` must return true or false.`);
}
