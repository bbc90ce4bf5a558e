import { describeIssue } from "../../config/fields.ts";
import { approvalTerms, type CheckedTerms, TERM_KEYS } from "../../config/policy.ts";

export type Answer = { deny: string } | { ask: CheckedTerms } | undefined;

/** What a rule in observe mode would have done. */
export type Observation = { rule: string } & ({ deny: string; cause?: unknown } | { ask: CheckedTerms });

/** Throws on anything unexpected. */
export function readAnswer(answer: unknown): Answer {
  if (answer === undefined || answer === null) return undefined;
  const given = answer as Record<string, unknown>;
  if (typeof given.deny === "string") return { deny: given.deny };
  if (!given.ask || "deny" in given) throw new Error("A rule must return nothing, { deny: reason } or { ask: role }.");
  const beside = Object.fromEntries(TERM_KEYS.map((key) => [key, given[key]]));
  const inside = typeof given.ask === "object" && !Array.isArray(given.ask) ? given.ask : { by: given.ask };
  const { data: terms, error } = approvalTerms.safeParse({ ...beside, ...inside });
  const [issue] = error?.issues ?? [];
  if (issue) throw new Error(`In a rule's answer, ${describeIssue(issue)}`);
  if (!terms?.roles.length) throw new Error('A rule must name who decides, as in { ask: "manager" }.');
  return { ask: terms };
}
