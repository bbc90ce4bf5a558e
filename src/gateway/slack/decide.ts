import { z } from "zod";
import type { Audit } from "../../audit/audit.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { queueNotice } from "../../notify/announce.ts";
import type { SlackChannel } from "../../notify/channels.ts";
import { findApproval, findTenant } from "../../notify/read.ts";
import { toldOf } from "../../notify/sent-notices.ts";
import { isSuspended, userSuspended } from "../../tenants/suspensions.ts";
import { inTime } from "../../tools/in-time.ts";
import { erasedCallers } from "../erased-callers.ts";
import { id, roles } from "../identity-fields.ts";
import { receiver } from "../receive.ts";
import type { Services } from "../services.ts";
import type { Press } from "./read-press.ts";

const approverSchema = z.object({ user: id, roles });

/** Makes the function that takes a press as that person's decision, by the same path as any other, or refuses. */
export function slackDecider(services: Services): (channels: readonly SlackChannel[], press: Press) => Promise<void> {
  const { db } = services;
  const audit: Audit = (tx, entry) =>
    services.audit(
      tx,
      entry.action === "approval.decided" ? { ...entry, details: { ...entry.details, through: "slack" } } : entry,
    );
  const { receive } = receiver({ ...services, audit });
  const unlessErased = erasedCallers(services);

  return async (channels, { slackUser, slackTeam, entry, approvalId, result, revision, seen }) => {
    const channel = channels.find(({ name }) => name === entry);
    // A Slack app decides only what it was sent: whoever has its secret may be one tenant among many.
    const [told] = channel ? await toldOf(db.queries, channel.name, approvalId) : [];
    const tenant = told && (await findTenant(db.queries, told.tenant_id));
    const approval = tenant && (await findApproval(db.queries, tenant.id, approvalId));
    if (!channel || !tenant || !approval)
      throw new Refusal("not_found", "This request no longer exists. Nothing was changed.");
    const given = await inTime(() => channel.approver?.({ slackUser, slackTeam, tenant }));
    if (!given)
      throw new Refusal(
        "forbidden",
        `Your Slack account, ${slackUser}, is not linked to an approver here. Open the card, or ask the operator to link it.`,
      );
    const { data } = approverSchema.safeParse(given);
    if (!data) throw new Error("Slack's `approver` must give { user, roles }, or nothing.");
    const decider: Principal = { tenant: tenant.id, ...data, signedIn: "host" };
    if (await isSuspended(db.queries, decider)) throw userSuspended();
    await unlessErased(decider)();
    const confirmation = {
      type: "user.tool_confirmation",
      tool_use_id: approval.id,
      result,
      revision,
      messages_seen: seen,
    } as const;
    await db
      .transaction((tx) => receive(tx, decider, approval.session_id, [confirmation], {}))
      .catch(async (error: unknown) => {
        // The message is out of date.
        if (error instanceof Refusal && error.kind === "conflict")
          await db.transaction((tx) => queueNotice({ tx, boss: db.boss }, [channel], "approval.updated", approval));
        throw error;
      });
  };
}
