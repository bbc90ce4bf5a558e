import { type Agent, lists, mayReach } from "../../agents/agent.ts";
import type { CheckedApproval } from "../../config/check.ts";
import type { BuiltinName, GateInput, Rule } from "../../config/define.ts";
import type { Parsed } from "../../config/tool-input.ts";
import { hostOf } from "../../net/hosts.ts";
import { inTime } from "../../tools/in-time.ts";
import type { Tool } from "../../tools/tool.ts";
import type { Inexact } from "../call-request.ts";
import { allowedBy } from "./allow-rules.ts";
import { guardPaths, type Root } from "./path-guard.ts";
import type { ApprovalRequirement } from "./requirements.ts";

export type Verdict =
  | { rule: string; deny: string; cause?: unknown }
  /** With no requirements, it is allowed. */
  | { rule: string; requirements: ApprovalRequirement[] };

export interface PolicyContext {
  agent: Agent;
  rules: readonly Rule[];
  roots: readonly Root[];
  /** The subagent that makes the call. */
  subagent: string | undefined;
  /** Names a grant that covers the call. */
  findGrant(): Promise<string | undefined>;
  /** Whether an identical call in this session has an unknown outcome. */
  repeatsUnknown(): Promise<boolean>;
}

export function toolOf(
  agent: Pick<Agent, "tools">,
  { server, tool }: { server: string; tool: string },
): Tool | undefined {
  return agent.tools.find((known) => known.server === server && known.name === tool);
}

/** What the operator's policy makes of a call, before any approval is counted. */
export async function reachVerdict(call: GateInput, context: PolicyContext): Promise<Verdict> {
  const { agent, rules, roots, subagent } = context;
  const { tenant, user } = call;
  const policy = policyOf(call, agent, subagent);
  if (!policy) return { rule: "tools", deny: `This agent has no tool named ${call.tool}.` };
  const parse = (): Promise<Parsed | undefined> =>
    inTime(() => (isOutput(call) ? agent.output : toolOf(agent, call))?.parse(structuredClone(call.input)));
  const parsed = await parse();
  if (parsed?.ok === false) return { rule: "input", deny: `The input of ${call.tool} is invalid. ${parsed.problem}` };
  const outside = call.server === "builtin" && (await guardPaths(call.tool, call.input, roots));
  if (outside) return { rule: "workspace", deny: outside };
  // The CLI would read the file that such a word names, unseen (see test/system/skills.test.ts).
  if (call.server === "builtin" && call.tool === "skill" && /(?<![\w.+-])@/.test(String(call.input.args ?? "")))
    return { rule: "input", deny: "Not run: a skill's arguments may not have a word that starts with @." };
  if (call.server === "builtin" && call.tool === "web_fetch" && !inNetwork(agent, String(call.input.url)))
    return { rule: "network", deny: "Not run: that host is not in this agent's network." };

  // Rules judge the input as the tool will get it. Each gets a parse of its own, since a copy would lose any class.
  const consult = async (check: (call: GateInput) => unknown): Promise<unknown> => {
    const [seen, fresh] = [structuredClone(call), await parse()];
    if (fresh?.ok === false) throw new Error(fresh.problem);
    return inTime(() => check(fresh ? { ...seen, input: fresh.value as GateInput["input"] } : seen));
  };
  const terms = policy === "allow" ? { editable: [] } : { editable: policy.editable, expiresMs: policy.expiresMs };
  const requirements: ApprovalRequirement[] = [];
  const demand = (rule: string, reason: string, role?: string, waivable = false): void =>
    void requirements.push({ ...terms, rule, reason, role, waivable });

  let rule = "available";
  try {
    for (const available of [agent.available, toolOf(agent, call)?.available]) {
      if (!available || isTrue("available", await inTime(() => available(structuredClone({ tenant, user }))))) continue;
      return { rule, deny: `Not run: ${call.tool} is not available to this user now.` };
    }
    for (const [index, check] of rules.entries()) {
      rule = `rules[${index}]`;
      const answer = await consult(check);
      if (answer === undefined || answer === null) continue;
      if (isText(answer, "deny")) return { rule, deny: answer.deny };
      if (!isText(answer, "ask") || !answer.ask || "deny" in answer)
        throw new Error("A rule must return nothing, { deny: reason } or { ask: role }.");
      demand(rule, `A rule requires approval by the role ${answer.ask}.`, answer.ask);
    }
    rule = call.server === "builtin" ? `builtins.${call.tool}` : `tools.${call.tool}.approval`;
    if (policy !== "allow" && (!policy.when || isTrue("when", await consult(policy.when)))) {
      demand(
        rule,
        policy.by ? `This call needs approval by the role ${policy.by}.` : "This call needs approval.",
        policy.by,
        !policy.by,
      );
    }
  } catch (cause) {
    return { rule, deny: "Not run: a rule failed while checking this call.", cause };
  }

  if (isQuestion(call)) {
    const role = policy === "allow" ? undefined : policy.by;
    return {
      rule,
      requirements: [
        ...requirements.filter((other) => other.rule !== rule),
        { ...terms, rule, role, reason: "The agent asks a question.", waivable: false, wantsAnswers: true },
      ],
    };
  }
  if (await context.repeatsUnknown()) demand("repeat", "An identical call was cut off, and may have had its effect.");
  const [first] = requirements;
  if (!first) return { rule: "default", requirements };
  if (requirements.every(({ waivable }) => waivable)) {
    const allowRule = await allowedBy(agent.permissions.allow, call, roots);
    const waiver = allowRule ? `permissions.allow: ${allowRule}` : await context.findGrant();
    if (waiver) return { rule: waiver, requirements: [] };
  }
  return { rule: first.rule, requirements };
}

export function wouldRound({ numbers }: Inexact): Verdict {
  const listed = numbers.slice(0, 5).map((digits) => digits.slice(0, 100));
  return {
    rule: "input",
    deny:
      `Not run: a JSON number keeps about 15 digits here, so ${listed.join(", ")} would have reached the tool changed. ` +
      "Give it as a string if the tool takes one, or with fewer digits if they do not matter. If not, tell the user.",
  };
}

export const isQuestion = ({ server, tool }: { server: string; tool: string }): boolean =>
  server === "builtin" && tool === "ask_user";

const isOutput = ({ server, tool }: { server: string; tool: string }): boolean =>
  server === "builtin" && tool === "structured_output";

/** Undefined for a tool that this agent, or this subagent, does not have. */
function policyOf(call: GateInput, agent: Agent, subagent: string | undefined): CheckedApproval | "allow" | undefined {
  if (
    subagent !== undefined &&
    !(Object.hasOwn(agent.subagents, subagent) && lists(agent.subagents[subagent]?.tools ?? [], call))
  )
    return undefined;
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

function isTrue(key: string, answer: unknown): boolean {
  if (typeof answer === "boolean") return answer;
  throw new Error(`\`${key}\` must return true or false.`);
}

function isText<Key extends string>(answer: unknown, key: Key): answer is Record<Key, string> {
  return typeof (answer as Record<string, unknown>)[key] === "string";
}

/** The proxy would refuse it too, but nobody should be asked to approve it first. The CLI fetches over https alone. */
function inNetwork(agent: Agent, address: string): boolean {
  if (!URL.canParse(address)) return false;
  const url = new URL(address);
  return mayReach(agent, hostOf(url), Number(url.port || 443));
}
