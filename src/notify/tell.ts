// Delivers one event of an approval by Slack or e-mail. It acts on the approval as it is now, so jobs may run late, twice or at once.
import { isDeepStrictEqual } from "node:util";
import type { NoticeTenant } from "../config/notify-types.ts";
import type { MessagePlace } from "../db/tables/notices.ts";
import { rolesOf } from "../gate/approvals/approvals.ts";
import type { NoticeJob } from "./announce.ts";
import type { MessageChannel } from "./channels.ts";
import type { NotifyContext } from "./context.ts";
import { consoleLink, findApproval, findTenant, readBackground, shownApproval } from "./read.ts";
import { recipientsOf } from "./recipients.ts";
import { claim, giveUpClaim, markSent, toldOf } from "./sent-notices.ts";
import { type Wording, wordApproval, wordGone } from "./wording.ts";

/** No further message is begun after this long, so that the job ends before it is taken for dead. */
const ATTEMPT_MS = 15_000;

interface Current {
  wording: Wording;
  /** While it waits. */
  asks?: { tenant: NoticeTenant; roles: string[] };
}

export async function tell(context: NotifyContext, channel: MessageChannel, job: NoticeJob): Promise<void> {
  const { db, secret, log } = context;
  const { messenger, name } = channel;
  const { approval_id, tenant: tenant_id } = job;
  const faults: unknown[] = [];
  const deadline = performance.now() + ATTEMPT_MS;
  /** One recipient that fails holds up no other. */
  const attempt = async (work: () => Promise<unknown>): Promise<void> => {
    if (performance.now() > deadline) faults.push(new Error("it is too slow to tell everyone in one attempt"));
    else await work().catch((error: unknown) => faults.push(error));
  };
  const messages = async (): Promise<MessagePlace[]> =>
    (await toldOf(db.queries, name, approval_id)).flatMap(({ message }) => message ?? []);

  const { wording, asks } = await readCurrent(context, job);
  /** What every message is known to say. */
  let shown = (await messages()).length === 0 ? wording : undefined;
  if (asks && (job.type === "approval.requested" || job.type === "approval.escalated")) {
    await attempt(async () => {
      const recipients = await recipientsOf(channel, secret, asks.tenant, asks.roles);
      if (recipients.size === 0)
        log.warn(
          { tenant: tenant_id, channel: name, roles: asks.roles },
          "an approval has no recipient: `to` gave none",
        );
      for (const [recipient, address] of recipients) {
        const mailbox = { channel: name, tenant_id, recipient };
        await attempt(async () => {
          if (!(await claim(db, channel, mailbox, { approval_id, notice_id: job.id }))) return;
          const key = `${approval_id}.${recipient.slice(0, 16)}`;
          const message = await messenger.send(address, wording, key).catch(async (error: unknown) => {
            await giveUpClaim(db.queries, mailbox, approval_id);
            throw error;
          });
          await markSent(db.queries, mailbox, approval_id, message);
        });
      }
    });
  }

  // Another job may write an older state after this one's, or miss a message that is on its way. So each looks again after it writes.
  while (messenger.rewrite) {
    const now = (await readCurrent(context, job)).wording;
    if (isDeepStrictEqual(now, shown)) break;
    for (const message of await messages()) await attempt(async () => messenger.rewrite?.(message, now));
    shown = now;
  }
  if (faults.length > 0) throw faults[0];
}

async function readCurrent({ db: { queries }, publicUrl }: NotifyContext, job: NoticeJob): Promise<Current> {
  const url = consoleLink(publicUrl as string, job.tenant, job.approval_id);
  const [tenant, approval] = [
    await findTenant(queries, job.tenant),
    await findApproval(queries, job.tenant, job.approval_id),
  ];
  if (!tenant || !approval) return { wording: wordGone(url) };
  const wording = wordApproval(tenant, shownApproval(approval), await readBackground(queries, approval), url);
  return { wording, ...(wording.open && { asks: { tenant, roles: rolesOf(approval) } }) };
}
