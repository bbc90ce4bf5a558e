import { z } from "@hono/zod-openapi";
import type { Principal } from "../../db/tables/tenants.ts";
import { type Handoff, mayTake, type Queued } from "../../gate/handoffs/handoffs.ts";

const optional = z.string().nullable();

export const handoffSchema = z
  .object({
    type: z.literal("handoff"),
    session_id: z.string(),
    status: z.enum(["none", "waiting", "taken"]),
    role: optional.describe("Who can take it. Null if its agent hands off to nobody."),
    user: z.string(),
    agent: z.string(),
    title: optional,
    reason: optional,
    asked_by: z.enum(["agent", "user"]).nullable().describe("Null if the person stepped in unasked."),
    taken_by: optional,
    name: optional.describe("What the sign-in of `taken_by` calls them."),
    can_take: z.boolean(),
    created_at: optional,
    taken_at: optional,
  })
  .openapi("Handoff");

type Conversation = Pick<Queued, "session_id" | "user_id" | "agent_id" | "title"> & { role: string | undefined };

export function wireHandoff(
  viewer: Principal,
  about: Conversation,
  handoff: Handoff | undefined,
): z.output<typeof handoffSchema> {
  return {
    type: "handoff",
    session_id: about.session_id,
    status: !handoff ? "none" : handoff.taken_by ? "taken" : "waiting",
    role: about.role ?? null,
    user: about.user_id,
    agent: about.agent_id,
    title: about.title,
    reason: handoff?.reason ?? null,
    asked_by: handoff?.asked_by ?? null,
    taken_by: handoff?.taken_by ?? null,
    name: handoff?.name ?? null,
    can_take: mayTake(viewer, about, about.role),
    created_at: handoff?.created_at.toISOString() ?? null,
    taken_at: handoff?.taken_at?.toISOString() ?? null,
  };
}
