import type { Notice } from "../config/notify-types.ts";
import { PATIENCE_MS } from "../db/delivery-queue.ts";
import { inTime } from "../tools/in-time.ts";
import type { NoticeJob } from "./announce.ts";
import type { Channel, FunctionChannel } from "./channels.ts";
import type { NotifyContext } from "./context.ts";
import { sendDigest } from "./digest.ts";
import { consoleLink, findApproval, findTenant, shownApproval } from "./read.ts";
import type { DigestJob } from "./sent-notices.ts";
import { tell } from "./tell.ts";

export type ChannelJob = NoticeJob | DigestJob;

/** One attempt at a job of a channel's queue. */
export function deliverNotice(context: NotifyContext, channel: Channel, job: ChannelJob): Promise<void> {
  if (channel.type === "function") return callFunction(context, channel, job as NoticeJob);
  return job.type === "digest" ? sendDigest(context, channel, job) : tell(context, channel, job);
}

async function callFunction({ db, publicUrl }: NotifyContext, { run }: FunctionChannel, job: NoticeJob): Promise<void> {
  const tenant = await findTenant(db.queries, job.tenant);
  if (!tenant) return;
  const approval = await findApproval(db.queries, tenant.id, job.approval_id);
  const notice: Notice = {
    id: job.id,
    type: job.type as Notice["type"],
    tenant,
    approval: approval ? shownApproval(approval) : JSON.parse(job.outline),
    url: publicUrl ? consoleLink(publicUrl, tenant.id, job.approval_id) : null,
  };
  await inTime(() => run(notice), PATIENCE_MS);
}
