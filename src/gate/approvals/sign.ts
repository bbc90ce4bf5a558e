import { json } from "../../db/json.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Decision, Signature } from "../../db/tables/approvals.ts";
import type { AuditedTx } from "../ledger/audited-tx.ts";
import { type Call, updateCall } from "../ledger/ledger.ts";
import { signaturesOf } from "../policy/requirements.ts";
import { type Approval, closeApproval, decisionEntry, revisionOf } from "./approvals.ts";

/** A pending approval's signatures once a person has added theirs. Their edit voids the earlier ones. */
export function withSignature(approval: Approval, decision: Decision): Signature[] {
  const { rule, roles = [], overdrafts } = approval.request;
  const kept = decision.input ? [] : signaturesOf(approval);
  if (kept.some(({ by }) => by === decision.by))
    throw new Refusal(
      "conflict",
      "You have already allowed this call. It needs someone else too. Nothing was changed.",
    );
  const saw = overdrafts?.map((overdraft) => overdraft.rule);
  return [...kept, { ...decision, at: new Date().toISOString(), asked: { rule, roles }, saw }];
}

/** Stores them, and closes the approval if they are enough. */
export async function sign(
  audited: AuditedTx,
  approval: Approval,
  asked: Call,
  signatures: Signature[],
): Promise<void> {
  const { tx, audit } = audited;
  const { at: _at, asked: _asked, saw: _saw, ...decision } = signatures.at(-1) as Signature;
  const { input } = decision;
  const edit = input && { input, original_input: asked.original_input ?? asked.input };
  const call = { ...asked, ...edit };
  const still_needed = approval.people - signatures.length;
  const voided = (input && signaturesOf(approval).length) || undefined;
  // The next person must be shown what they would be signing.
  const request = input && still_needed > 0 && { ...approval.request, input, revision: revisionOf(approval) + 1 };
  await tx
    .updateTable("approvals")
    .set({ signatures: json(signatures), ...(request && { request: json(request) }) })
    .where("id", "=", approval.id)
    .execute();

  if (still_needed <= 0) {
    await updateCall(tx, call, { ...edit, state: call.state === "started" ? "started" : "decided" });
    return closeApproval(audited, call, "allowed", decision);
  }
  if (edit) await updateCall(tx, call, edit);
  await audit(tx, decisionEntry(call, approval.id, "allow", decision, { still_needed, voided }));
}
