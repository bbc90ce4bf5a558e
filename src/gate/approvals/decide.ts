import type { PgBoss } from "pg-boss";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { appendEvents } from "../../sessions/log/append-events.ts";
import type { Confirmation, StoredEvent } from "../../sessions/log/events.ts";
import type { Session } from "../../sessions/session.ts";
import { applyWrite } from "../../sessions/state/apply.ts";
import { isAdmin } from "../../tenants/roles.ts";
import type { AuditedTx } from "../ledger/audited-tx.ts";
import { closeCall } from "../ledger/close-calls.ts";
import { getCall } from "../ledger/ledger.ts";
import { refused } from "../ledger/results.ts";
import {
  type Approval,
  closeApproval,
  getApproval,
  holdsRole,
  isRequester,
  refuseUnlessPending,
  refuseUnlessTheirs,
} from "./approvals.ts";
import { checkDecision } from "./check-decision.ts";
import { allowConnected, isConnected } from "./connect.ts";
import type { Edits } from "./edits.ts";
import { createGrant } from "./grants.ts";
import { refuseUnseenMessages } from "./later-messages.ts";
import { sign, withSignature } from "./sign.ts";

export interface Deciding {
  boss: PgBoss;
  /** Locked, which is what makes one of two racing decisions lose. */
  session: Session;
  decider: Principal;
  edits: Edits;
}

/** Records a person's decision. Unless more people must allow the call, its turn goes on. */
export async function decide(audited: AuditedTx, deciding: Deciding, confirmation: Confirmation): Promise<StoredEvent> {
  const { boss, session, decider, edits } = deciding;
  const { tx } = audited;
  const approval = await getApproval(tx, session.tenant_id, confirmation.tool_use_id);
  if (approval.session_id !== session.id) {
    throw new Refusal("not_found", `The approval ${approval.id} is not in this session. Check the ids.`);
  }
  refuseUnlessTheirs(decider, approval);
  if (approval.request.connect && confirmation.result === "allow")
    return confirmConnected(audited, deciding, approval, confirmation);
  refuseUnlessPending(approval);
  const edited = await checkDecision(approval, confirmation, edits.get(confirmation));
  const { deny_message: message, answers, remember, messages_seen } = confirmation;
  if (confirmation.result === "allow" && messages_seen !== undefined)
    await refuseUnseenMessages(tx, approval.id, messages_seen);
  const forAnother = approval.requested_by !== decider.user && !isAdmin(decider);
  if (forAnother && (remember || (edited && !holdsRole(decider, approval)))) {
    throw new Refusal(
      "forbidden",
      `This call runs as ${approval.requested_by}, so you may allow or deny it, but not ${remember ? "remember" : "edit"} it.`,
    );
  }

  const decision = { by: decider.user, via: decider.via, roles: isRequester(decider, approval) ? [] : decider.roles };
  const signatures =
    confirmation.result === "allow" && withSignature(approval, { ...decision, input: edited, answers });
  const still_needed = signatures ? approval.people - signatures.length : 0;
  const call = await getCall(tx, approval);
  const { stored } = await applyWrite(tx, boss, session, {
    events: [
      {
        body: still_needed > 0 ? { ...confirmation, still_needed } : confirmation,
        sender: decider,
        thread_id: call.thread_id,
      },
    ],
    changes: still_needed > 0 ? [] : [{ type: "answer", call: approval.tool_use_id }],
  });

  if (signatures) {
    await sign(audited, approval, call, signatures);
    if (remember)
      await createGrant(audited, approval, { scope: remember, input: edited ?? call.input, by: decider.user });
  } else {
    await closeApproval(audited, call, "denied", { ...decision, message: message ?? undefined });
    const { connect } = approval.request;
    const cause = connect
      ? `The user chose not to connect ${connect.url}, which this call needs.`
      : "Not run: the approver denied this call.";
    const result = refused(`${cause}${message ? ` They said: ${message}` : ""}`);
    await closeCall(audited, call, { outcome: "denied", result });
  }
  return stored[0] as StoredEvent;
}

/** A client may confirm a call once it has stored the credential, though the call goes on without that. */
async function confirmConnected(
  audited: AuditedTx,
  { boss, session, decider }: Deciding,
  approval: Approval,
  confirmation: Confirmation,
): Promise<StoredEvent> {
  const { status, request } = approval;
  if (status !== "pending" && status !== "allowed") refuseUnlessPending(approval);
  await checkDecision(approval, confirmation, undefined);
  if (status === "allowed")
    return (await appendEvents(audited.tx, session.id, [{ body: confirmation, sender: decider }]))[0] as StoredEvent;
  if (await isConnected(audited.tx, approval)) return allowConnected(audited, boss, session, approval, decider);
  throw new Refusal(
    "invalid",
    `This call waits for its user's credential for ${request.connect?.url}. Store one with POST /v1/vaults/me/credentials, or deny the call.`,
  );
}
