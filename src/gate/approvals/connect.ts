// A call that lacks its caller's credential waits as it would for an approval. Storing the credential is what allows it.
import { type RawBuilder, sql } from "kysely";
import type { PgBoss } from "pg-boss";
import type { Audit } from "../../audit/audit.ts";
import type { Service } from "../../config/services.ts";
import type { Database, Queries } from "../../db/database.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { StoredEvent } from "../../sessions/log/events.ts";
import type { Session } from "../../sessions/session.ts";
import { applyWrite } from "../../sessions/state/apply.ts";
import { bearerFor, type Keyring } from "../../tenants/credentials.ts";
import { coveringTags, serviceFor, whatToConnect } from "../../tenants/services.ts";
import type { Tool } from "../../tools/tool.ts";
import type { AuditedTx } from "../ledger/audited-tx.ts";
import { finishCall, getCall, mayStart, updateCall } from "../ledger/ledger.ts";
import { refused } from "../ledger/results.ts";
import { type ApprovalRequirement, BY_THE_USER } from "../policy/requirements.ts";
import { type Approval, closeApproval } from "./approvals.ts";
import { settlePending } from "./settle.ts";

/** On a row of `approvals`. It holds exactly when `findCredential` finds one, or the call would wake only to wait again. */
const IS_CONNECTED: RawBuilder<boolean> = sql`exists (
  select from records where tenant_id = approvals.tenant_id and kind = 'credential' and archived_at is null
    and tags && approvals.credential_tags and (user_id = approvals.requested_by
      or parent_id in (select unnest(vault_ids) from sessions where id = approvals.session_id)))`;

/** `stopped`: the tool found out as it ran, and has ended there with no effect. No earlier attempt was cut off. */
export function mustConnect(services: readonly Service[], url: string, { stopped = false } = {}): ApprovalRequirement {
  const connect = whatToConnect(services, url);
  return {
    ...BY_THE_USER,
    rule: "credential",
    reason: `This call needs the user's own credential for ${connect.url}.`,
    waivable: false,
    credential: { connect, tags: coveringTags(url), stopped },
  };
}

/** The first credential that a tool is known to need and its caller lacks. A refresh that fails is for the call to report. */
export async function unconnected(keyring: Keyring, tool: Tool | undefined): Promise<ApprovalRequirement[]> {
  const own = tool?.url && serviceFor(keyring.services, tool.url) ? [tool.url] : [];
  for (const url of [...own, ...(tool?.credentials ?? [])])
    if (!(await bearerFor(keyring, url).catch(() => true))) return [mustConnect(keyring.services, url)];
  return [];
}

export async function isConnected(queries: Queries, { id }: Approval): Promise<boolean> {
  const found = queries.selectFrom("approvals").select("id").where("id", "=", id).where(IS_CONNECTED);
  return (await found.executeTakeFirst()) !== undefined;
}

/**
 * Allows the request of a locked session, with the confirmation that clients expect of one. A call that had started, and cannot
 * start twice, is left to the model to make again.
 */
export async function allowConnected(
  audited: AuditedTx,
  boss: PgBoss,
  session: Session,
  approval: Approval,
  sender: Principal = { tenant: approval.tenant_id, user: approval.requested_by, roles: [] },
): Promise<StoredEvent> {
  const { tx } = audited;
  const body = { type: "user.tool_confirmation", tool_use_id: approval.id, result: "allow" } as const;
  const { stored } = await applyWrite(tx, boss, session, {
    events: [{ body, sender }],
    changes: [{ type: "answer", call: approval.tool_use_id }],
  });
  const call = await getCall(tx, approval);
  await closeApproval(audited, call, "allowed", { by: sender.user, via: sender.via, roles: [] });
  const stopped =
    `The tool ${call.tool} stopped where it needed the user's credential for ${approval.request.connect?.url}. ` +
    "The user has now connected it, so you can call the tool again.";
  if (call.state === "started" && !mayStart(call)) await finishCall(audited, call, "failed", refused(stopped));
  else if (call.state !== "started" || approval.request.stopped) await updateCall(tx, call, { state: "decided" });
  return stored[0] as StoredEvent;
}

/** Has the turns go on whose credential has been stored. Safe to run on many workers at once. */
export function resumeConnected(db: Database, audit: Audit): Promise<void> {
  return settlePending(db, sql`credential_tags is not null and ${IS_CONNECTED}`, (tx, session, approval) =>
    allowConnected({ tx, audit }, db.boss, session, approval),
  );
}
