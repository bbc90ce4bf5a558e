// An approval as the routes give it, with all that a person needs to decide it.
import { z } from "@hono/zod-openapi";
import type { Principal } from "../../db/tables/tenants.ts";
import { type Approval, mayDecide, rolesOf } from "../../gate/approvals/approvals.ts";
import { approvalSchema, wireApproval } from "../../gate/approvals/view.ts";
import type { Surroundings } from "../../gate/inbox/surroundings.ts";
import { wasEdited } from "../../gate/policy/requirements.ts";
import { isAdmin } from "../../tenants/roles.ts";

export const cardSchema = approvalSchema
  .extend({
    tenant: z.object({ id: z.string(), name: z.string() }),
    session_user: z.string().describe("Whose conversation it is. They can read a decision and its reason."),
    original_input: z.record(z.string(), z.unknown()).nullable().describe("With `edited_input`: what was asked for."),
    can_reassign: z.boolean(),
    conversation: z
      .object({
        version: z.number().describe("Goes up with each event of the session."),
        messages_since: z.number().describe("How many messages the agent had not been given when it asked."),
      })
      .nullable()
      .describe("Null once the approval has closed."),
    replaces: z
      .object({
        file_path: z.string(),
        found: z.enum(["nothing", "text", "binary", "too_large", "unreadable"]),
        size_bytes: z.number().optional(),
        text: z.string().optional(),
      })
      .nullable()
      .describe("For the built-in `write`: what was at `file_path` when this was asked for."),
  })
  .openapi("Approval");

export type Card = z.output<typeof cardSchema>;

export function wireCard(approval: Approval, viewer: Principal, around: Surroundings): Card {
  const seen = isAdmin(viewer) || mayDecide(viewer, approval) ? approval : asInEvents(approval);
  const { tenant_name: name, last_seq: version, messages_since, first_input } = around;
  return {
    ...wireApproval(seen, viewer),
    tenant: { id: approval.tenant_id, name },
    session_user: approval.owner,
    original_input: wasEdited(approval) ? (first_input ?? approval.request.input) : null,
    can_reassign: isAdmin(viewer) && approval.status === "pending" && !approval.request.connect,
    conversation: version === null ? null : { version, messages_since: messages_since ?? 0 },
    replaces: seen.request.replaces ?? null,
  };
}

/** For whoever asked and may not decide: what their session's events say, and nothing of the policy behind it. */
function asInEvents(approval: Approval): Approval {
  const { server, tool, input, revision, subagent, connect, background, roles = rolesOf(approval) } = approval.request;
  const blank = { rule: "", fingerprint: "", workspace: "", editable: [], remember: [] };
  return {
    ...approval,
    ...{ role: roles[0] ?? null, roles, expires_at: null, escalates_at: null, escalated_at: null },
    request: { ...blank, server, tool, input, revision, subagent, connect, background, roles },
  };
}
