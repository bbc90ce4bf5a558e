import { z } from "@hono/zod-openapi";
import { MAX_ROLES } from "../../config/policy.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { type Approval, getApproval, refuseUnlessTheirs } from "../../gate/approvals/approvals.ts";
import { reassign } from "../../gate/approvals/reassign.ts";
import { refuseUnlessRequester, withdraw } from "../../gate/approvals/withdraw.ts";
import { lockSession, type Session } from "../../sessions/session.ts";
import { apply } from "../../sessions/state/apply.ts";
import { refuseUnheldRoles } from "../../tenants/api-keys.ts";
import { isAdmin } from "../../tenants/roles.ts";
import { type Access, admin, anyUser } from "../access.ts";
import { jsonBody } from "../json-body.ts";
import type { Receiver } from "../receive.ts";
import { post, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import { showCard } from "../show-cards.ts";
import { cardSchema } from "../wire/cards.ts";
import { decisionFields, hasEdit } from "../wire/confirmations.ts";
import { distinct, identifier } from "../wire/fields.ts";

const adminOr =
  (refuseOthers: typeof refuseUnlessTheirs): Access<{ principal: Principal; approval: Approval }, "approval_id"> =>
  async (caller, params, queries) => {
    const { principal } = anyUser(caller);
    const approval = await getApproval(queries, principal.tenant, params.approval_id);
    if (!isAdmin(principal)) refuseOthers(principal, approval);
    return { principal, approval };
  };
const approverOrAdmin = adminOr(refuseUnlessTheirs);
const requesterOrAdmin = adminOr(refuseUnlessRequester);

const one = { path: "/v1/approvals/{approval_id}", access: approverOrAdmin, response: cardSchema } as const;

const reassignBody = z.strictObject({
  roles: distinct(identifier(256), MAX_ROLES, String).min(1, "Give one role at least."),
});

export function approvalRoutes({ prepare, receive }: Receiver, { askHost, audit, config, db }: Services): Route[] {
  return [
    post(
      {
        ...one,
        summary: "Decide an approval",
        body: jsonBody(z.strictObject(decisionFields), undefined, hasEdit),
        async prepare({ queries, principal, approval, body }) {
          const events = [
            {
              type: "user.tool_confirmation",
              tool_use_id: approval.id,
              revision: approval.request.revision,
              ...body,
            } as const,
          ];
          return { events, ...(await prepare(queries, principal, events)) };
        },
      },
      async ({ tx, principal, approval: { id, session_id }, prepared }) => {
        await receive(tx, principal, session_id, prepared.events, prepared);
        return showCard(tx, principal, await getApproval(tx, principal.tenant, id));
      },
    ),
    post(
      {
        ...one,
        path: `${one.path}/withdraw`,
        access: requesterOrAdmin,
        summary: "Withdraw your request",
        body: jsonBody(z.strictObject({})),
      },
      async ({ tx, principal, approval: { id, session_id, tool_use_id: call } }) => {
        const session = await lockSession(tx, principal.tenant, session_id);
        await withdraw({ tx, audit }, principal, await getApproval(tx, principal.tenant, id));
        await apply(tx, db.boss, session as Session, { type: "answer", call });
        return showCard(tx, principal, await getApproval(tx, principal.tenant, id));
      },
    ),
    post(
      {
        ...one,
        path: `${one.path}/reassign`,
        access: (caller, params, queries) => approverOrAdmin(admin(caller).principal, params, queries),
        summary: "Give an approval to other roles",
        body: jsonBody(reassignBody),
        // A token, or the host's sign-in, can bring any role.
        prepare: async ({ queries, principal, body }) =>
          config.auth || askHost ? undefined : refuseUnheldRoles(queries, principal.tenant, body.roles),
      },
      async ({ tx, principal, approval, body }) =>
        showCard(tx, principal, await reassign({ tx, audit }, principal, approval, body.roles)),
    ),
  ];
}
