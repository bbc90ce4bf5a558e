import { type Api, ApiError, pathOf } from "./api.ts";
import type { Approval } from "./approvals.ts";

export const CLIENT_WAIT =
  "waits for a client's tool. Have your client send its user.custom_tool_result, or interrupt it.";

/** What an id in `requires_action` stands for: an approval that the caller can read, someone else's, or a client's call. */
export async function awaited(api: Api, id: string): Promise<Approval | "another" | "client"> {
  try {
    const approval = await api.get<Approval>(pathOf("approvals", id));
    return approval.status === "pending" && !approval.can_decide ? "another" : approval;
  } catch (error) {
    if (!(error instanceof ApiError && [403, 404].includes(error.status))) throw error;
    return error.status === 403 ? "another" : "client";
  }
}

/** The end of a sentence that starts with the session. */
export async function describeWait(api: Api, id: string): Promise<string> {
  const what = await awaited(api, id);
  if (what === "client") return CLIENT_WAIT;
  if (what !== "another" && what.connect) {
    const { url, oauth } = what.connect;
    const how = oauth
      ? "Connect it on the console's Accounts page"
      : 'Store a token for that URL with "tenantry credentials add"';
    return `waits for ${what.requested_by}'s own credential for ${url}\n${how}, or go on without it: tenantry approvals deny ${id}`;
  }
  if (what === "another" || what.rule !== "builtins.ask_user")
    return `waits for an approver, who can run: tenantry approvals allow ${id}`;
  const questions = (what.input.questions as { question: string }[]).map(({ question }) => question);
  return `asks: ${questions.join(" ")}\nAnswer with "tenantry chat --session ${what.session_id}", or: tenantry approvals allow ${id} --answer QUESTION=ANSWER`;
}
