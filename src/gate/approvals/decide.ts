import type { PgBoss } from "pg-boss";
import type { Catalog } from "../../agents/catalog.ts";
import type { Parsed } from "../../config/tool-input.ts";
import type { Queries } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { appendEvents } from "../../sessions/log/append-events.ts";
import type { Confirmation, StoredEvent } from "../../sessions/log/events.ts";
import type { Session } from "../../sessions/session.ts";
import { applyWrite } from "../../sessions/state/apply.ts";
import { isAdmin } from "../../tenants/roles.ts";
import { inTime } from "../../tools/in-time.ts";
import type { AuditedTx } from "../ledger/audited-tx.ts";
import { closeCall } from "../ledger/close-calls.ts";
import { getCall, updateCall } from "../ledger/ledger.ts";
import { refused } from "../ledger/results.ts";
import { toolOf } from "../policy/verdict.ts";
import { type Approval, closeApproval, getApproval, isRequester, mayDecide } from "./approvals.ts";
import { checkDecision, editedInput } from "./check-decision.ts";
import { allowConnected, isConnected } from "./connect.ts";
import { createGrant } from "./grants.ts";

export interface Deciding {
  boss: PgBoss;
  /** Locked, which is what makes one of two racing decisions lose. */
  session: Session;
  decider: Principal;
  edits: Edits;
}

/** What each tool's schema made of an approver's edit. */
export type Edits = ReadonlyMap<Confirmation, Promise<Parsed | undefined>>;

/** A schema is the operator's code and may be slow, so it runs before the session is locked. What a request holds never changes. */
export async function parseEdits(
  queries: Queries,
  catalog: Catalog,
  decider: Principal,
  confirmations: readonly Confirmation[],
): Promise<Edits> {
  const edits = new Map<Confirmation, Promise<Parsed | undefined>>();
  for (const confirmation of confirmations) {
    if (!confirmation.input || confirmation.result !== "allow") continue;
    const parsed = getApproval(queries, decider.tenant, confirmation.tool_use_id).then((approval) => {
      refuseUnlessTheirs(decider, approval);
      const agent = catalog.agents.get(approval.agent_id) ?? catalog;
      const edited = editedInput(approval.request, confirmation.input);
      return edited && inTime(() => toolOf(agent, approval.request)?.parse(structuredClone(edited)));
    });
    edits.set(confirmation, parsed);
    // A failure is for `decide` to meet, in its place among the other checks.
    await Promise.allSettled([parsed]);
  }
  return edits;
}

export function refuseUnlessTheirs(decider: Principal, approval: Approval): void {
  if (mayDecide(decider, approval)) return;
  const who = approval.role
    ? `someone with the role ${approval.role} who did not ask for it`
    : "the session's user or an admin";
  throw new Refusal("forbidden", `This approval is not yours to decide. It needs ${who}.`);
}

/** Records a person's decision, and has the turn go on. */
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
  const overdue = approval.status === "pending" && approval.expires_at !== null && approval.expires_at <= new Date();
  if (overdue || approval.status !== "pending") {
    throw new Refusal(
      "conflict",
      `This approval was already ${overdue ? "expired" : approval.status}. Nothing was changed.`,
    );
  }
  const edited = await checkDecision(approval.request, confirmation, edits.get(confirmation));
  const forAnother = approval.role === null && approval.requested_by !== decider.user && !isAdmin(decider);
  if (forAnother && (edited || confirmation.remember)) {
    throw new Refusal(
      "forbidden",
      `This call runs as ${approval.requested_by}, so you may allow or deny it, but not edit or remember it.`,
    );
  }

  const { stored } = await applyWrite(tx, boss, session, {
    events: [{ body: confirmation, sender: decider }],
    changes: [{ type: "answer" }],
  });
  const call = await getCall(tx, approval);
  const { deny_message: message, answers, remember } = confirmation;
  const decision = { by: decider.user, via: decider.via, roles: isRequester(decider, approval) ? [] : decider.roles };

  if (confirmation.result === "deny") {
    await closeApproval(audited, call, "denied", { ...decision, message: message ?? undefined });
    const { connect } = approval.request;
    const cause = connect
      ? `The user chose not to connect ${connect.url}, which this call needs.`
      : "Not run: the approver denied this call.";
    const result = refused(`${cause}${message ? ` They said: ${message}` : ""}`);
    await closeCall(audited, call, { outcome: "denied", result });
  } else {
    const edit = edited && { input: edited, original_input: call.original_input ?? call.input };
    await updateCall(tx, call, { ...edit, state: call.state === "started" ? "started" : "decided" });
    await closeApproval(audited, { ...call, ...edit }, "allowed", { ...decision, input: edited, answers });
    if (remember)
      await createGrant(audited, approval, { scope: remember, input: edited ?? call.input, by: decider.user });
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
  if (status !== "pending" && status !== "allowed")
    throw new Refusal("conflict", `This approval was already ${status}. Nothing was changed.`);
  await checkDecision(request, confirmation, undefined);
  if (status === "allowed")
    return (await appendEvents(audited.tx, session.id, [{ body: confirmation, sender: decider }]))[0] as StoredEvent;
  if (await isConnected(audited.tx, approval)) return allowConnected(audited, boss, session, approval, decider);
  throw new Refusal(
    "invalid",
    `This call waits for its user's credential for ${request.connect?.url}. Store one with POST /v1/vaults/me/credentials, or deny the call.`,
  );
}
