import { queueOf } from "../../notify/announce.ts";
import type { Channel } from "../../notify/channels.ts";
import { type ChannelJob, deliverNotice } from "../../notify/deliver.ts";
import type { WorkerContext } from "../context.ts";
import type { Destination } from "./deliveries.ts";

/** A channel of `notify`. Only a worker whose config has it takes its jobs. */
export const noticesBy = (context: WorkerContext, channel: Channel): Destination<ChannelJob> => ({
  name: channel.name,
  queue: queueOf(channel),
  describe: (job) => ({
    tenant: job.tenant,
    notice: job.type,
    ...("approval_id" in job && { approval: job.approval_id }),
  }),
  deliver: (job) => deliverNotice(context, channel, job),
});
