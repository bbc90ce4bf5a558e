import type { CheckedChannel, CheckedEmail, CheckedSlack } from "../config/notify.ts";
import { openEmail } from "./email.ts";
import type { Messenger } from "./messenger.ts";
import { openSlack, type Slack } from "./slack.ts";

export type SlackChannel = CheckedSlack & { messenger: Slack };
export type MessageChannel = SlackChannel | (CheckedEmail & { messenger: Messenger });
export type FunctionChannel = Extract<CheckedChannel, { type: "function" }>;
export type Channel = MessageChannel | FunctionChannel;

/** Loads what it needs, and connects to nothing yet. */
export async function openChannel(channel: CheckedChannel): Promise<Channel> {
  if (channel.type === "slack") return { ...channel, messenger: await openSlack(channel) };
  return channel.type === "email" ? { ...channel, messenger: await openEmail(channel) } : channel;
}
