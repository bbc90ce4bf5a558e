import { json } from "../../db/json.ts";
import { notify } from "../../db/notices.ts";
import type { ApprovalRequest, GrantScope, Presentation } from "../../db/tables/approvals.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { newEventId } from "../../sessions/log/append-events.ts";
import type { Session } from "../../sessions/session.ts";
import { CREDENTIALS_TOPIC } from "../../tenants/credentials.ts";
import { identitiesOf } from "../../tenants/roles.ts";
import { release } from "../allowances/totals.ts";
import type { Ruling } from "../judge.ts";
import { type AuditedTx, callEntry } from "../ledger/audited-tx.ts";
import { resultEvent, useEvent } from "../ledger/call-events.ts";
import { type Call, logInThread, updateCall } from "../ledger/ledger.ts";
import { refused } from "../ledger/results.ts";
import type { Root } from "../policy/path-guard.ts";
import { type ApprovalRequirement, countedFor } from "../policy/requirements.ts";

export interface Asking {
  session: Session;
  sender: Principal;
  requirement: ApprovalRequirement;
  presentation: Presentation;
  ruling: Ruling;
  roots: readonly Root[];
  background: boolean;
  replaces?: ApprovalRequest["replaces"];
}

/** Stores a request for a person's approval and tells clients of it. Gives the approval's id. */
export async function askForApproval({ tx, audit }: AuditedTx, call: Call, asking: Asking): Promise<string> {
  const { session, sender, requirement, presentation, ruling, roots } = asking;
  const { rule, roles, people, escalate, expiresMs } = requirement;
  const id = newEventId();
  const { connect, tags, stopped } = requirement.credential ?? {};
  const background = asking.background || undefined;
  const scopes: GrantScope[] = presentation.suggested_rules?.length
    ? ["input", "suggested", "tool"]
    : ["input", "tool"];
  // A call that has started may have had its effect, and is counted, with the input that it has.
  const editable = call.state === "started" ? [] : (requirement.editable ?? []);
  const overdrafts = ruling.requirements.flatMap(({ overdraft }) => (connect ? [] : (overdraft ?? [])));
  const signatures = connect ? [] : countedFor(requirement, ruling.signatures);
  const request: ApprovalRequest = {
    ...presentation,
    reason: presentation.reason ?? requirement.reason,
    server: call.server,
    tool: call.tool,
    input: call.input,
    fingerprint: ruling.fingerprint,
    workspace: roots[0]?.path ?? "",
    folders: call.server === "builtin" ? roots.map(({ path, writable }) => ({ path, writable })) : undefined,
    rule,
    roles,
    escalateTo: escalate?.to,
    overdrafts: overdrafts.length > 0 ? overdrafts : undefined,
    replaces: asking.replaces,
    editable,
    remember: requirement.waivable ? scopes : [],
    subagent: call.subagent ?? undefined,
    connect,
    stopped,
    background,
  };
  await tx
    .insertInto("approvals")
    .values({
      id,
      tenant_id: call.tenant_id,
      session_id: call.session_id,
      tool_use_id: call.tool_use_id,
      call_id: call.id,
      agent_id: ruling.agent,
      owner: session.user_id,
      requested_by: sender.user,
      requesters: [...new Set([session.user_id, ...identitiesOf(sender)])],
      role: roles[0] ?? null,
      roles,
      people,
      signatures: signatures.length > 0 ? json(signatures) : null,
      request: json(request),
      credential_tags: tags,
      expires_at: expiresMs === undefined ? null : new Date(Date.now() + expiresMs),
      escalates_at: escalate ? new Date(Date.now() + escalate.afterMs) : null,
    })
    .execute();

  // A call that was cut off while running stays "started", since it may already have had its effect.
  await updateCall(tx, call, { event_id: id, state: call.state === "started" ? "started" : "asked" });
  const askedAgain = refused(`This call needs ${connect ? "a credential" : "another approval"}, and goes on as ${id}.`);
  const waits = { connect, background, ...(roles.length > 0 && { roles }), ...(people > 1 && { people }) };
  await logInThread(tx, call, [
    ...(call.event_id ? [{ body: resultEvent(call, call.event_id, askedAgain, { goes_on_as: id }) }] : []),
    { id, body: useEvent(call, "ask", waits) },
  ]);
  // It may have been stored since the call was judged.
  if (connect) await notify(tx, CREDENTIALS_TOPIC);
  await audit(
    tx,
    callEntry(call, "approval.requested", {
      approval_id: id,
      rule,
      role: roles[0],
      ...(roles.length > 0 && { roles, people }),
      url: connect?.url,
      stopped: stopped || undefined,
      background,
    }),
  );
  // It takes its amounts anew if it starts again, which may be days later.
  if (stopped) await release(tx, call.id);
  return id;
}
