// Who may call a route. Each rule runs before the query and body are parsed, so a stranger learns nothing from them.

import type { Queries } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { Principal } from "../db/tables/tenants.ts";
import { findSessionToApprove } from "../gate/approvals/approvals.ts";
import { findHandedSession } from "../gate/handoffs/handoffs.ts";
import { getSession } from "../sessions/manage/find-sessions.ts";
import type { Session } from "../sessions/session.ts";
import { isAdmin } from "../tenants/roles.ts";
import { getTenant, noSuchTenant, type Tenant } from "../tenants/tenants.ts";
import type { Caller } from "./context.ts";

/** Refuses the caller, or gives the handler what the caller was found to have a right to. */
export type Access<Granted, Param extends string = never> = (
  caller: Caller,
  params: Record<Param, string>,
  queries: Queries,
) => Granted | Promise<Granted>;

export function operator(caller: Caller): { operator: true } {
  if (caller === "operator") return { operator: true };
  throw new Refusal("forbidden", "Only the operator may do this. Send the operator key.");
}

export function anyUser(caller: Caller): { principal: Principal } {
  if (caller !== "operator") return { principal: caller };
  throw new Refusal(
    "forbidden",
    "The operator key belongs to no tenant. Mint a user's key with POST /v1/tenants/{id}/keys and send that.",
  );
}

export function admin(caller: Caller): { principal: Principal } {
  const { principal } = anyUser(caller);
  if (isAdmin(principal)) return { principal };
  throw new Refusal("forbidden", "Only an admin may do this. Send a key with the role admin.");
}

export const tenantAdminOrOperator: Access<{ tenant: Tenant }, "tenant_id"> = async (caller, params, queries) => {
  if (caller !== "operator") {
    if (caller.tenant !== params.tenant_id) throw noSuchTenant(params.tenant_id);
    admin(caller);
  }
  return { tenant: await getTenant(queries, params.tenant_id) };
};

export const sessionOwnerOrAdmin: Access<{ principal: Principal; session: Session }, "session_id"> = async (
  caller,
  params,
  queries,
) => {
  const { principal } = anyUser(caller);
  return { principal, session: await getSession(queries, principal, params.session_id) };
};

/** Another user's session, while an approval or a handoff there is the principal's to see to. */
export async function findSessionToRead(
  queries: Queries,
  principal: Principal,
  id: string,
): Promise<Session | undefined> {
  return (await findSessionToApprove(queries, principal, id, "now")) ?? findHandedSession(queries, principal, id);
}

/** Also lets in such a person to read, or an approver to be told that a decision comes too late. */
export function sessionOwnerOrApprover(when: "now" | "ever"): typeof sessionOwnerOrAdmin {
  return async (caller, params, queries) => {
    try {
      return await sessionOwnerOrAdmin(caller, params, queries);
    } catch (error) {
      const { principal } = anyUser(caller);
      const id = params.session_id;
      const session = await (when === "now"
        ? findSessionToRead(queries, principal, id)
        : findSessionToApprove(queries, principal, id, when));
      if (!session) throw error;
      return { principal, session };
    }
  };
}
