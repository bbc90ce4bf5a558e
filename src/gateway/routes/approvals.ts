import { z } from "@hono/zod-openapi";
import type { Principal } from "../../db/tables/tenants.ts";
import { type Approval, getApproval, listApprovals, mayDecide } from "../../gate/approvals/approvals.ts";
import { refuseUnlessTheirs } from "../../gate/approvals/decide.ts";
import { isAdmin } from "../../tenants/roles.ts";
import { type Access, anyUser } from "../access.ts";
import { jsonBody } from "../json-body.ts";
import type { Receiver } from "../receive.ts";
import { get, post, type Route } from "../route.ts";
import { decisionFields, hasEdit } from "../wire/confirmations.ts";
import { encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";

const status = z.enum(["pending", "allowed", "denied", "expired", "cancelled"]);
const fields = z.record(z.string(), z.unknown());
const optional = z.string().nullable();

const approvalSchema = z
  .object({
    id: z.string().describe("The id of the tool-use event."),
    type: z.literal("approval"),
    status,
    session_id: z.string(),
    agent: z.string(),
    subagent: optional,
    server: z.string(),
    tool: z.string(),
    input: fields,
    requested_by: z.string(),
    by: optional.describe("The role that decides. Null: the session's user or an admin."),
    can_decide: z.boolean(),
    rule: z.string().describe("The part of the config that asks for it."),
    connect: z
      .object({ url: z.string(), service: optional, oauth: z.boolean() })
      .nullable()
      .describe("What `requested_by` must connect. Storing that credential allows the call."),
    editable: z.array(z.string()),
    remember: z.array(z.string()).describe("The values that a decision may give as `remember`."),
    suggested_rules: z.array(z.string()),
    title: optional,
    description: optional,
    reason: optional,
    blocked_path: optional,
    decided_by: optional,
    edited_input: fields.nullable(),
    deny_message: optional,
    answers: z.record(z.string(), z.string()).nullable(),
    created_at: z.string(),
    expires_at: optional,
    closed_at: optional,
  })
  .openapi("Approval");

function wireApproval(approval: Approval, viewer: Principal): z.output<typeof approvalSchema> {
  const { request, decision } = approval;
  return {
    id: approval.id,
    type: "approval",
    status: approval.status,
    session_id: approval.session_id,
    agent: approval.agent_id,
    subagent: request.subagent ?? null,
    server: request.server,
    tool: request.tool,
    input: request.input,
    requested_by: approval.requested_by,
    by: approval.role,
    can_decide: approval.status === "pending" && mayDecide(viewer, approval),
    rule: request.rule,
    connect: request.connect ?? null,
    editable: request.editable,
    remember: request.remember,
    suggested_rules: request.suggested_rules ?? [],
    title: request.title ?? null,
    description: request.description ?? null,
    reason: request.reason ?? null,
    blocked_path: request.blocked_path ?? null,
    decided_by: decision?.by ?? null,
    edited_input: decision?.input ?? null,
    deny_message: decision?.message ?? null,
    answers: decision?.answers ?? null,
    created_at: approval.created_at.toISOString(),
    expires_at: approval.expires_at?.toISOString() ?? null,
    closed_at: approval.closed_at?.toISOString() ?? null,
  };
}

const approverOrAdmin: Access<{ principal: Principal; approval: Approval }, "approval_id"> = async (
  caller,
  params,
  queries,
) => {
  const { principal } = anyUser(caller);
  const approval = await getApproval(queries, principal.tenant, params.approval_id);
  if (!isAdmin(principal)) refuseUnlessTheirs(principal, approval);
  return { principal, approval };
};

const one = { path: "/v1/approvals/{approval_id}", access: approverOrAdmin, response: approvalSchema } as const;

export function approvalRoutes({ prepare, receive }: Receiver): Route[] {
  return [
    get(
      {
        path: "/v1/approvals",
        access: anyUser,
        summary: "List the approvals that are yours to decide; for an admin, all",
        query: pageQuery.extend({ status: status.optional(), session_id: z.string().optional() }),
        response: pageOf(approvalSchema),
      },
      async ({ queries, principal, query }) => {
        const { rows, next } = await listApprovals(queries, principal, query, query);
        return { data: rows.map((approval) => wireApproval(approval, principal)), next_page: encodeCursor(next) };
      },
    ),
    get({ ...one, summary: "Get an approval" }, async ({ principal, approval }) => wireApproval(approval, principal)),
    post(
      {
        ...one,
        summary: "Decide an approval",
        body: jsonBody(z.strictObject(decisionFields), undefined, hasEdit),
        async prepare({ queries, principal, approval, body }) {
          const events = [{ type: "user.tool_confirmation", tool_use_id: approval.id, ...body } as const];
          return { events, edits: await prepare(queries, principal, events) };
        },
      },
      async ({ tx, principal, approval: { id, session_id }, prepared }) => {
        await receive(tx, principal, session_id, prepared.events, prepared.edits);
        return wireApproval(await getApproval(tx, principal.tenant, id), principal);
      },
    ),
  ];
}
