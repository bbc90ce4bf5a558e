// An approval as the API and notices show it.
import { z } from "zod";
import { formatDuration } from "../../config/duration.ts";
import type { Signature } from "../../db/tables/approvals.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { describeOverdraft } from "../policy/claims.ts";
import { inputOf, signaturesOf, wasEdited } from "../policy/requirements.ts";
import { type Approval, mayDecide, revisionOf, rolesOf } from "./approvals.ts";

export const approvalStatus = z.enum(["pending", "allowed", "denied", "expired", "cancelled"]);
const fields = z.record(z.string(), z.unknown());
const optional = z.string().nullable();

const decisionSchema = z.object({
  user: z.string(),
  result: z.enum(["allow", "deny"]),
  edited: z.boolean(),
  at: optional,
});

export const approvalSchema = z.object({
  id: z.string().describe("The id of the tool-use event."),
  type: z.literal("approval"),
  status: approvalStatus,
  session_id: z.string(),
  agent: z.string(),
  subagent: optional,
  server: z.string(),
  tool: z.string(),
  input: fields.describe("What an allow would be for. An edit that leaves the approval pending replaces it."),
  revision: z.number().describe("Goes up with each such edit."),
  requested_by: z.string(),
  by: optional.describe("The first role that it was given to. Null: the session's user or an admin decides."),
  roles: z.array(z.string()).describe("Every role that may decide now."),
  people: z.number().describe("How many different users must allow it."),
  decisions: z.array(decisionSchema).describe("Those that stand, oldest first."),
  can_decide: z.boolean().describe("False once you have allowed it, though you can still deny or edit it."),
  allowances: z
    .array(z.object({ name: z.string(), per: z.string(), within: optional, used: z.string(), max: z.string() }))
    .describe("Those that the call goes over. While it waits, `used` is as of now."),
  rule: z.string().describe("The part of the config that asks for it."),
  wait: z.enum(["turn", "background"]).describe("Whether it holds up its turn, or the conversation goes on."),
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
  escalates_at: optional,
  escalates_to: z.array(z.string()),
  escalated_at: optional,
  closed_at: optional,
});

export const wireWindow = (ms: number): string | null => (ms ? formatDuration(ms) : null);

export function wireApproval(approval: Approval, viewer: Principal): z.output<typeof approvalSchema> {
  const { request, decision } = approval;
  const [signatures, overdrafts, revision] = [signaturesOf(approval), request.overdrafts ?? [], revisionOf(approval)];
  const closed_at = approval.closed_at?.toISOString() ?? null;
  const wireDecision = ({ by, input, at }: Signature, result: "allow" | "deny"): z.output<typeof decisionSchema> => ({
    user: by,
    result,
    edited: input !== undefined,
    at: at ?? closed_at,
  });
  const roles = rolesOf(approval);
  const moved = approval.roles !== null && String(roles) !== String(request.roles);
  const hasSigned = signatures.some(({ by }) => by === viewer.user);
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
    revision,
    requested_by: approval.requested_by,
    by: approval.role,
    roles,
    people: approval.people,
    decisions: [
      ...signatures.map((signature) => wireDecision(signature, "allow")),
      ...(approval.status === "denied" && decision ? [wireDecision(decision, "deny")] : []),
    ],
    can_decide: approval.status === "pending" && mayDecide(viewer, approval) && !hasSigned,
    allowances: overdrafts.map(({ name, per, withinMs, used, max }) => ({
      name,
      per,
      within: wireWindow(withinMs),
      used,
      max,
    })),
    rule: request.rule,
    wait: request.background ? "background" : "turn",
    connect: request.connect ?? null,
    editable: request.editable,
    remember: request.remember,
    suggested_rules: request.suggested_rules ?? [],
    title: request.title ?? null,
    description: request.description ?? null,
    reason:
      [request.reason, moved && `It is now with the role ${roles.join(" or ")}.`, ...overdrafts.map(describeOverdraft)]
        .filter(Boolean)
        .join(" ") || null,
    blocked_path: request.blocked_path ?? null,
    decided_by: decision?.by ?? null,
    edited_input: wasEdited(approval) ? inputOf(approval) : null,
    deny_message: decision?.message ?? null,
    answers: decision?.answers ?? null,
    created_at: approval.created_at.toISOString(),
    expires_at: approval.expires_at?.toISOString() ?? null,
    escalates_at: approval.escalates_at?.toISOString() ?? null,
    escalates_to: request.escalateTo ?? [],
    escalated_at: approval.escalated_at?.toISOString() ?? null,
    closed_at,
  };
}
