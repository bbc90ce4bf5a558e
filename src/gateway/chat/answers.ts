// A front end sends along every answer that it has ever given, and could make any up. Only those to what is open now count.
import type { Queries } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import { type Approval, getApproval, pendingApprovals, rolesOf } from "../../gate/approvals/approvals.ts";
import { openClientCalls } from "../../gate/ledger/client-calls.ts";
import type { ClientResult, Confirmation } from "../../sessions/log/events.ts";
import type { Session } from "../../sessions/session.ts";
import { refuseUnstorable } from "../parse-json.ts";
import { validate } from "../validate.ts";
import { decisionFields } from "../wire/confirmations.ts";
import { type Ask, type Decision, EVENT_LIMIT, fitsAnEvent } from "./ask.ts";

/** Whether it is the session's own user's to decide in a chat. */
export const isOwnApproval = ({ role, request }: Approval): boolean => role === null && !request.connect;

export async function openApprovals(queries: Queries, { id, tenant_id }: Session): Promise<Approval[]> {
  const pending = await pendingApprovals(queries, id);
  return Promise.all(pending.map((approval) => getApproval(queries, tenant_id, approval.id)));
}

/** The events that a request's answers come to. `lenient`: one that cannot count must not hold up the message beside it. */
export async function answersIn(
  queries: Queries,
  session: Session,
  { decisions, results }: Ask,
  { lenient }: { lenient: boolean },
): Promise<(Confirmation | ClientResult)[]> {
  if (!session.turn && !session.background) return [];
  const approvals = decisions.length > 0 ? await openApprovals(queries, session) : [];
  const confirmations = approvals.flatMap((approval) => {
    const decision = decisions.findLast((given) => given.approval === approval.id);
    if (!decision) return [];
    if (!lenient) return [checked(approval, decision)];
    try {
      const confirmation = checked(approval, decision);
      const unanswered = isQuestion(approval) && decision.approved && !confirmation.answers;
      return unanswered || !isOwnApproval(approval) ? [] : [confirmation];
    } catch (error) {
      if (error instanceof Refusal) return [];
      throw error;
    }
  });
  const calls = results.length > 0 ? await openClientCalls(queries, session.id) : [];
  const given = calls.flatMap(({ id, event_id }): ClientResult[] => {
    const result = results.findLast(({ call }) => call === id);
    if (!result) return [];
    // The page sends it again with every request, so a refusal would end the chat.
    const fits = fitsAnEvent(result.text);
    const text = fits ? result.text.toWellFormed() : `The page's result is over ${EVENT_LIMIT}, and was left out.`;
    const content = [{ type: "text", text } as const];
    return [
      {
        type: "user.custom_tool_result",
        custom_tool_use_id: event_id as string,
        content,
        is_error: result.isError || !fits,
      },
    ];
  });
  return [...confirmations, ...given];
}

const isQuestion = ({ request }: Approval): boolean => request.rule === "builtins.ask_user";

function checked(approval: Approval, decision: Decision): Confirmation {
  if (approval.role !== null)
    throw new Refusal(
      "forbidden",
      `This request waits for someone with the role ${rolesOf(approval).join(" or ")}, and cannot be decided in the chat.`,
    );
  if (!fitsAnEvent(decision)) throw new Refusal("too_large", `An answer is ${EVENT_LIMIT} at most. Send less.`);
  refuseUnstorable(decision);
  validate(decisionFields.deny_message, decision.reason, "field");
  return confirmationOf(approval, decision);
}

function confirmationOf(approval: Approval, { approved, reason, input, answers }: Decision): Confirmation {
  const named = { type: "user.tool_confirmation", tool_use_id: approval.id } as const;
  if (!approved) return { ...named, result: "deny", deny_message: reason };
  const questions =
    isQuestion(approval) && reason ? (approval.request.input.questions as { question: string }[]) : undefined;
  const inWords = questions && Object.fromEntries(questions.map(({ question }) => [question, reason as string]));
  return { ...named, result: "allow", input, answers: answers ?? inWords };
}
