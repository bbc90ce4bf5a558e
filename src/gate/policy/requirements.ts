import { isDeepStrictEqual } from "node:util";
import type { Connect } from "../../db/tables/approvals.ts";
import type { Approval } from "../approvals/approvals.ts";

/** One reason why a call must wait for a person. A call can have several, and runs only when each is met. */
export interface ApprovalRequirement {
  /** What asks for it, such as `rules[0]`. */
  rule: string;
  reason: string;
  role?: string | undefined;
  editable: string[];
  expiresMs?: number | undefined;
  /** Whether an allow rule or a grant can stand in for the person. */
  waivable: boolean;
  /** Whether only answers meet it, and not a mere approval. */
  wantsAnswers?: boolean;
  /** A credential that the caller lacks, with the tags of those that would do. No approval meets it. */
  credential?: { connect: Connect; tags: string[]; stopped: boolean };
}

/**
 * The requirement to ask about next, or undefined if all are met. An approval counts only for the very input and tool
 * definition that it was given for. A credential is asked for first, while its user is there. Then come roles,
 * because their approval also meets any requirement without one.
 */
export function nextRequirement(
  requirements: readonly ApprovalRequirement[],
  approvals: readonly Approval[],
  call: { input: unknown; fingerprint: string },
): ApprovalRequirement | undefined {
  const given = approvals.filter(
    ({ status, request, decision }) =>
      status === "allowed" &&
      !request.connect &&
      request.fingerprint === call.fingerprint &&
      isDeepStrictEqual(decision?.input ?? request.input, call.input),
  );
  const unmet = requirements.filter(
    ({ role, wantsAnswers }) =>
      !given.some(({ decision }) => (!role || decision?.roles.includes(role)) && (!wantsAnswers || decision?.answers)),
  );
  return (
    requirements.find(({ credential }) => credential) ??
    unmet.find(({ role }) => role) ??
    unmet.find(({ waivable }) => !waivable) ??
    unmet[0]
  );
}
