import type { Selectable } from "kysely";
import type { AuditEntry } from "../../audit/audit.ts";
import type { GateInput } from "../../config/policy-types.ts";
import type { Queries } from "../../db/database.ts";
import { newId } from "../../db/ids.ts";
import { json } from "../../db/json.ts";
import { type Page, type PageRequest, readPage } from "../../db/page.ts";
import { Refusal } from "../../db/refusal.ts";
import type { ApprovalTables, GrantScope } from "../../db/tables/approvals.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { isAdmin } from "../../tenants/roles.ts";
import type { AuditedTx } from "../ledger/audited-tx.ts";
import { allowedBy } from "../policy/allow-rules.ts";
import { digestOf, inputDigest } from "../policy/input-digest.ts";
import type { Root } from "../policy/path-guard.ts";
import type { Approval } from "./approvals.ts";

export type Grant = Selectable<ApprovalTables["grants"]>;

/** Remembers an approval for the user who asked, and for that agent alone. */
export async function createGrant(
  { tx, audit }: AuditedTx,
  approval: Approval,
  { scope, input, by }: { scope: GrantScope; input: Record<string, unknown>; by: string },
): Promise<void> {
  const { server, tool, workspace, suggested_rules: rules = [] } = approval.request;
  const covered = {
    input: { digest: inputDigest({ server, tool, input }, workspace), input: json(input) },
    suggested: { digest: digestOf(rules), rules: json(rules) },
    tool: { digest: "" },
  }[scope];
  const { tenant_id, requested_by: user_id, agent_id } = approval;
  const grant = await tx
    .insertInto("grants")
    .values({ id: newId("grant"), tenant_id, user_id, agent_id, server, tool, scope, granted_by: by, ...covered })
    .onConflict((conflict) => conflict.doNothing())
    .returningAll()
    .executeTakeFirst();
  if (grant) await audit(tx, { ...grantEntry(grant, "grant.created", by), session_id: approval.session_id });
}

/** The ids of the grants that cover a call, if any do. */
export async function findGrant(
  queries: Queries,
  call: GateInput,
  roots: readonly Root[],
): Promise<string | undefined> {
  const digest = inputDigest(call, roots[0]?.path ?? "");
  const grants = await queries
    .selectFrom("grants")
    .select(["id", "scope", "rules"])
    .where((row) =>
      row.and({
        tenant_id: call.tenant.id,
        user_id: call.user.id,
        agent_id: call.agent,
        server: call.server,
        tool: call.tool,
      }),
    )
    .where((row) => row("scope", "<>", "input").or("digest", "=", digest))
    .execute();
  const whole = grants.find(({ scope }) => scope !== "suggested");
  if (whole) return whole.id;
  const matched = await allowedBy(
    grants.flatMap(({ rules }) => rules ?? []),
    call,
    roots,
  );
  return (
    matched &&
    grants
      .filter(({ rules }) => rules?.some((rule) => matched.includes(rule)))
      .map(({ id }) => id)
      .join(" ")
  );
}

/** An admin sees and revokes all of the tenant's grants; anyone else their own. */
function visibleTo(viewer: Principal): Partial<Pick<Grant, "tenant_id" | "user_id">> {
  return { tenant_id: viewer.tenant, ...(!isAdmin(viewer) && { user_id: viewer.user }) };
}

export function listGrants(queries: Queries, viewer: Principal, page: PageRequest): Promise<Page<Grant>> {
  return readPage(
    queries,
    queries
      .selectFrom("grants")
      .selectAll()
      .where((row) => row.and(visibleTo(viewer))),
    page,
  );
}

export async function revokeGrant({ tx, audit }: AuditedTx, revoker: Principal, id: string): Promise<void> {
  const grant = await tx
    .deleteFrom("grants")
    .where((row) => row.and({ ...visibleTo(revoker), id }))
    .returningAll()
    .executeTakeFirstOrThrow(
      () => new Refusal("not_found", `There is no grant ${JSON.stringify(id)} for this key. Check the id and the key.`),
    );
  await audit(tx, grantEntry(grant, "grant.revoked", revoker.user));
}

function grantEntry(
  { id, tenant_id, user_id, agent_id, server, tool, scope, input, rules }: Grant,
  action: string,
  actor: string,
): AuditEntry {
  return {
    tenant: tenant_id,
    action,
    actor,
    tool,
    input: input ?? undefined,
    details: { grant_id: id, user: user_id, agent: agent_id, server, scope, rules },
  };
}
