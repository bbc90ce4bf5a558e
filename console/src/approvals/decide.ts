import { postIn } from "../api/client.ts";
import { ApiError, isConflict } from "../api/errors.ts";
import { inboxChanged } from "../api/inbox-stream.ts";
import type { Approval } from "../api/types.ts";
import { keep, useKept } from "../parts/use-kept.ts";

/** A decision of the viewer's that lost a race. */
export interface Missed {
  revision: number;
  message: string;
}

/** Kept apart from the form, which may be gone by the time that the answer comes. */
export const useMissed = (id: string): Missed | undefined => useKept<Missed | undefined>(`${id} missed`, undefined)[0];

/** The one way that the console decides: in the approval's own tenant, and for the input and the conversation that were shown. */
export async function decide({ id, tenant, revision, conversation }: Approval, decision: object): Promise<Approval> {
  try {
    const decided = await postIn<Approval>(tenant.id, `approvals/${id}`, {
      ...decision,
      revision,
      messages_seen: conversation?.messages_since,
    });
    keep(`${id} missed`, null);
    return decided;
  } catch (error) {
    if (isConflict(error)) keep(`${id} missed`, { revision, message: error.message } satisfies Missed);
    if (error instanceof ApiError && [403, 404, 409].includes(error.status)) inboxChanged();
    throw error;
  }
}

export const builtinOf = ({ server, tool }: Approval): string | undefined => (server === "builtin" ? tool : undefined);

export const titleOf = (approval: Approval): string =>
  `${builtinOf(approval) === "ask_user" ? "Question" : approval.tool} for ${approval.requested_by}`;
