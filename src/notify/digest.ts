import { sql } from "kysely";
import type { NoticeApproval } from "../config/notify-types.ts";
import type { MessageChannel } from "./channels.ts";
import type { NotifyContext } from "./context.ts";
import { consoleLink, findApproval, findTenant, shownApproval } from "./read.ts";
import { recipientsOf } from "./recipients.ts";
import { type DigestJob, inMailbox, lockMailbox } from "./sent-notices.ts";
import { MAX_DIGEST_LINES, wordDigest } from "./wording.ts";

/** Sends a recipient one message for the approvals that were held for them, less those that no longer wait for them. */
export async function sendDigest(context: NotifyContext, channel: MessageChannel, job: DigestJob): Promise<void> {
  const { db, secret, publicUrl } = context;
  const mailbox = { channel: channel.name, tenant_id: job.tenant, recipient: job.recipient };
  const tenant = await findTenant(db.queries, job.tenant);
  if (!tenant) return;
  // Under the lock, whatever is held from now on is held for a later digest.
  const held = await db.transaction(async (tx) => {
    await lockMailbox(tx, mailbox);
    return tx
      .selectFrom("sent_notices")
      .innerJoin("approvals", "approvals.id", "approval_id")
      .select(["approval_id as id", sql<string[]>`coalesce(roles, array[role])`.as("roles")])
      .where(inMailbox(mailbox))
      .where(sql<boolean>`state = 'held' and at = ${new Date(job.due)} and status = 'pending'`)
      .orderBy("position")
      .execute();
  });

  let address: string | undefined;
  const theirs = new Set<string>();
  for (const role of new Set(held.flatMap(({ roles }) => roles))) {
    const found = (await recipientsOf(channel, secret, tenant, [role])).get(job.recipient);
    if (found) theirs.add(role);
    address ??= found;
  }
  const ids = held.filter(({ roles }) => roles.some((role) => theirs.has(role))).map(({ id }) => id);
  if (!address) return;

  const first: NoticeApproval[] = [];
  for (const id of ids.slice(0, MAX_DIGEST_LINES)) {
    const approval = await findApproval(db.queries, tenant.id, id);
    if (approval) first.push(shownApproval(approval));
  }
  const link = (id?: string): string => consoleLink(publicUrl as string, tenant.id, id);
  const key = `${tenant.id}.${job.due}.${job.recipient.slice(0, 16)}`;
  await channel.messenger.sendDigest(address, wordDigest(tenant, { count: ids.length, first }, link), key);
  await db.queries
    .updateTable("sent_notices")
    .set({ state: "digested" })
    .where(inMailbox(mailbox))
    .where(sql<boolean>`approval_id = any(${ids}::text[])`)
    .execute();
}
