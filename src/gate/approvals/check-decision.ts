import { isDeepStrictEqual } from "node:util";
import { Refusal } from "../../db/refusal.ts";
import type { ApprovalRequest } from "../../db/tables/approvals.ts";
import type { Confirmation } from "../../sessions/log/events.ts";
import { type Approval, revisionOf } from "./approvals.ts";
import type { JudgedEdit } from "./edits.ts";

const invalid = (message: string): Refusal => new Refusal("invalid", message);

/** Refuses a decision that does not fit what was asked. Gives the whole input if the decision edits it. */
export async function checkDecision(
  approval: Approval,
  decision: Omit<Confirmation, "type" | "tool_use_id">,
  judgedEdit: Promise<JudgedEdit> | undefined,
): Promise<Record<string, unknown> | undefined> {
  const { request } = approval;
  const misplaced = (
    decision.result === "allow" ? (["deny_message", "interrupt"] as const) : (["input", "remember", "answers"] as const)
  ).find((field) => decision[field]);
  if (misplaced) throw invalid(`${misplaced}: This does not go with the result "${decision.result}". Leave it out.`);
  if (decision.result === "deny") return undefined;

  checkAnswers(request, decision.answers);
  const edited = editedInput(request, decision.input);
  const { revision, objection } = (await judgedEdit) ?? {};
  const editor = approval.signatures?.find(({ input }) => input)?.by;
  // The tool-use event has the first input, so a confirmation that names no revision is for that one.
  if ([decision.revision ?? 1, revision].some((seen) => seen !== undefined && seen !== revisionOf(approval)))
    throw new Refusal(
      "conflict",
      `Another approver${editor ? `, ${editor},` : ""} has edited this call. Read the approval again, and send its revision, ${revisionOf(approval)}.`,
    );
  if (objection?.rule === "input")
    throw invalid(`input: ${objection.deny.replace(/^The input of \S+/, "The edited input")}`);
  if (objection) {
    const cause = objection.deny.replace(/^Not run[:.] (.)/, (_, first: string) => first.toUpperCase());
    throw invalid(
      `input: As edited, this call would be denied by ${objection.rule}, so the approval still waits. ${cause}`,
    );
  }
  const { remember } = decision;
  // The suggested rules were made for the input as it was.
  const scopes = request.remember.filter((scope) => !edited || scope !== "suggested");
  if (remember && !scopes.includes(remember)) {
    throw invalid(
      scopes.length > 0
        ? `remember: This approval cannot be remembered as "${remember}". Use ${scopes.join(" or ")}.`
        : "remember: This approval must be given each time, so it cannot be remembered. Leave it out.",
    );
  }
  return edited;
}

/** `edits` may be the whole input or only the fields that change. */
export function editedInput(
  { input, editable, server }: ApprovalRequest,
  edits: Record<string, unknown> = {},
): Record<string, unknown> | undefined {
  const changed = Object.keys(edits).filter((field) => !isDeepStrictEqual(edits[field], input[field]));
  if (changed.length === 0) return undefined;
  for (const field of changed) {
    if (!editable.includes(field)) {
      throw invalid(
        `input.${field}: This field cannot be edited. ${editable.length > 0 ? `Edit only ${editable.join(", ")}.` : "Allow or deny the call as it is."}`,
      );
    }
    if (server === "builtin" && field in input && typeof edits[field] !== typeof input[field]) {
      throw invalid(`input.${field}: Give a ${typeof input[field]}.`);
    }
  }
  return { ...input, ...edits };
}

function checkAnswers(request: ApprovalRequest, answers: Record<string, string> | undefined): void {
  if (request.rule !== "builtins.ask_user") {
    if (answers) throw invalid("answers: Only an agent's question takes answers. Leave them out.");
    return;
  }
  const questions = (request.input.questions as { question: string }[]).map(({ question }) => question);
  const given = Object.keys(answers ?? {});
  if (given.length === 0 || given.some((question) => !questions.includes(question))) {
    throw invalid(`answers: Give each answer under the exact text of its question: ${JSON.stringify(questions)}.`);
  }
}
