// Runs the operator's code on a call.
import type { Agent } from "../../agents/agent.ts";
import type { FromCall } from "../../config/policy.ts";
import type { GateInput, RuleInput } from "../../config/policy-types.ts";
import type { Parsed } from "../../config/tool-input.ts";
import { inTime } from "../../tools/in-time.ts";
import { isOutput, toolOf } from "./reach.ts";
import type { Objection, PolicyContext } from "./verdict.ts";

const RULE_FAILED = "Not run: a rule failed while checking this call.";

export type Consult = (check: FromCall) => Promise<unknown>;

export function parseInput(call: GateInput, agent: Agent): Promise<Parsed | undefined> {
  return inTime(() => (isOutput(call) ? agent.output : toolOf(agent, call))?.parse(structuredClone(call.input)));
}

/** The operator's code sees the input as the tool will get it. Each function gets a parse of its own, since a copy would lose any class. */
export function consulter(
  call: GateInput,
  { agent, known: { history, ...known } }: Pick<PolicyContext, "agent" | "known">,
): Consult {
  return async (check) => {
    const [seen, fresh] = [structuredClone({ ...call, ...known }), await parseInput(call, agent)];
    if (fresh?.ok === false) throw new Error(fresh.problem);
    const given = fresh ? { ...seen, input: fresh.value } : seen;
    // Not enumerable, so that a rule can still copy its argument or send it to a thread.
    return inTime(() => check(Object.defineProperty(given, "history", { value: history }) as RuleInput));
  };
}

/** Whatever fails in the operator's code denies the call. */
export function orDenied<Value>(rule: string, work: () => Promise<Value>): Promise<Value | Objection> {
  return work().catch((cause: unknown) => ({
    rule,
    deny: RULE_FAILED,
    cause: cause || new Error(`It threw ${cause}.`),
  }));
}

export function isTrue(key: string, answer: unknown): boolean {
  if (typeof answer === "boolean") return answer;
  throw new Error(`\`${key}\` must return true or false.`);
}
