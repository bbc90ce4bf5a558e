import { isDeepStrictEqual } from "node:util";
import type { CheckedTerms } from "../../config/policy.ts";
import type { Connect, Overdraft, Signature } from "../../db/tables/approvals.ts";
import type { Approval } from "../approvals/approvals.ts";

/** One reason why a call must wait for people. A call can have several, and runs only when each is met. */
export interface ApprovalRequirement extends CheckedTerms {
  /** What asks for it, such as `rules[0]`. */
  rule: string;
  reason: string;
  /** Whether an allow rule or a grant can stand in for the person. */
  waivable: boolean;
  /** Whether only answers meet it, and not a mere approval. */
  wantsAnswers?: boolean;
  /** The allowance that the call goes over. Only someone who was shown that can meet it. */
  overdraft?: Overdraft;
  /** A credential that the caller lacks, with the tags of those that would do. No approval meets it. */
  credential?: { connect: Connect; tags: string[]; stopped: boolean };
}

export const BY_THE_USER: CheckedTerms = { roles: [], people: 1 };

export function whoIn({ roles, people }: Pick<CheckedTerms, "roles" | "people">): string {
  if (roles.length === 0) return "the user";
  return `${people > 1 ? `${people} people with ` : ""}the role ${roles.join(" or ")}`;
}

/** All that a call needs, in words that are the same whenever the needs are. */
export function needsOf(requirements: readonly ApprovalRequirement[]): string {
  const needs = requirements.flatMap(({ roles, people, credential }) =>
    credential ? [] : [whoIn({ roles: roles.toSorted(), people })],
  );
  return [...new Set(needs)].sort().join(", and ");
}

export function requirementFor(terms: CheckedTerms, rule: string): ApprovalRequirement {
  const waivable = terms.roles.length === 0;
  return { ...terms, rule, waivable, reason: `This call needs approval${waivable ? "" : ` by ${whoIn(terms)}`}.` };
}

/** Fills in the `editable`, the expiry and the `wait` that a requirement lacks, from the tool's approvals. */
export function withSharedTerms(
  requirements: readonly ApprovalRequirement[],
  approvals: readonly CheckedTerms[],
): ApprovalRequirement[] {
  const editable = [...new Set(approvals.flatMap((terms) => terms.editable ?? []))];
  const [soonest = 0] = approvals.flatMap(({ expiresMs }) => expiresMs ?? []).sort((a, b) => a - b);
  return requirements.map((own) => ({
    ...own,
    editable: own.editable ?? editable,
    wait: own.wait ?? approvals.find(({ wait }) => wait === "background")?.wait,
    // It must not keep the requirement from escalating.
    expiresMs: own.expiresMs ?? (soonest > (own.escalate?.afterMs ?? 0) ? soonest : undefined),
  }));
}

/** An approval from before there could be several has only its decision. */
export function signaturesOf({ signatures, status, decision }: Approval): Signature[] {
  return signatures ?? (status === "allowed" && decision ? [decision] : []);
}

/** What an approval is for, after any edit. */
export const inputOf = ({ decision, request }: Approval): Record<string, unknown> => decision?.input ?? request.input;

/** By the decision that closed it, or by one that left it pending. */
export const wasEdited = ({ decision, request }: Approval): boolean => Boolean(decision?.input ?? request.revision);

export const signersOf = (signatures: readonly Signature[]): string[] => [...new Set(signatures.map(({ by }) => by))];

/** The signatures that stand. Each holds only for the very input and tool definition that it was given for, and until an edit. */
export function signaturesOn(
  approvals: readonly Approval[],
  call: { input: unknown; fingerprint: string },
): Signature[] {
  return approvals
    .slice(Math.max(0, approvals.findLastIndex(wasEdited)))
    .filter(
      (approval) =>
        approval.status === "allowed" &&
        !approval.request.connect &&
        approval.request.fingerprint === call.fingerprint &&
        isDeepStrictEqual(inputOf(approval), call.input),
    )
    .flatMap(signaturesOf);
}

/** The signatures that count towards a requirement, one for each user. */
export function countedFor(requirement: ApprovalRequirement, signatures: readonly Signature[]): Signature[] {
  const { rule, roles, wantsAnswers, overdraft } = requirement;
  // Someone who was brought in by an escalation or a reassignment speaks for that requirement, and for no other.
  const mayMeet = ({ roles: held, asked }: Signature): boolean =>
    roles.length === 0 || roles.some((role) => held.includes(role)) || isDeepStrictEqual(asked, { rule, roles });
  const counted = signatures.filter(
    (signature) =>
      mayMeet(signature) && (!wantsAnswers || signature.answers) && (!overdraft || signature.saw?.includes(rule)),
  );
  return [...new Map(counted.map((signature) => [signature.by, signature])).values()];
}

/**
 * The requirement to ask about next, or undefined if all are met. A credential is asked for first, while its user is there. Then
 * come roles, and of those what needs the most people, because their signatures may meet the rest too.
 */
export function nextRequirement(
  requirements: readonly ApprovalRequirement[],
  signatures: readonly Signature[],
): ApprovalRequirement | undefined {
  const unmet = requirements.filter((requirement) => countedFor(requirement, signatures).length < requirement.people);
  return (
    requirements.find(({ credential }) => credential) ??
    unmet.toSorted((a, b) => b.people - a.people).find(({ roles }) => roles.length > 0) ??
    unmet.find(({ waivable }) => !waivable) ??
    unmet[0]
  );
}

/** Who allowed a call whose requirements are all met, and which of them each person met. */
export function approversOf(
  requirements: readonly ApprovalRequirement[],
  signatures: readonly Signature[],
): { approved_by: string[]; met: { rule: string; by: string[] }[] } {
  return {
    approved_by: signersOf(signatures),
    met: requirements.map((requirement) => ({
      rule: requirement.rule,
      by: signersOf(countedFor(requirement, signatures)),
    })),
  };
}
