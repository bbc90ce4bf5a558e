// The customer's side of a handoff. Until a person takes the conversation, the agent goes on answering.
import { json } from "../../db/json.ts";
import { Refusal } from "../../db/refusal.ts";
import { refuseIfClosed } from "../../sessions/manage/refuse-if-running.ts";
import { getHandoff } from "./handoffs.ts";
import { type Act, record } from "./record.ts";

export const MAX_REASON = 2000;

interface Request {
  role: string;
  asked_by: "agent" | "user";
  reason?: string | undefined;
}

/** Puts the conversation in the queue. If it is there already, or a person has it, this does nothing. */
export async function askForPerson(act: Act, { role, asked_by, reason }: Request): Promise<void> {
  const { tx, session } = act;
  refuseIfClosed(session);
  if (await getHandoff(tx, session.id)) return;
  const row = { session_id: session.id, tenant_id: session.tenant_id, role, asked_by };
  await tx
    .insertInto("handoffs")
    .values({ ...row, reason: reason ? json(reason) : null })
    .execute();
  const body = { type: "session.updated", handoff: { status: "waiting" } } as const;
  await record(act, { action: "requested", details: { role, asked_by, reason }, body, known: asked_by === "agent" });
}

export async function cancelRequest(act: Act): Promise<void> {
  const { tx, session } = act;
  const handoff = await getHandoff(tx, session.id);
  if (!handoff) return;
  if (handoff.taken_by)
    throw new Refusal("conflict", "A person already has this conversation. Ask them to give it back to the agent.");
  await tx.deleteFrom("handoffs").where("session_id", "=", session.id).execute();
  const body = { type: "session.updated", handoff: { status: "cancelled" } } as const;
  await record(act, { action: "cancelled", details: { role: handoff.role }, body });
}
