import type { CheckedSlack } from "../config/notify.ts";
import { optionalPackage } from "../config/optional-package.ts";
import { PATIENCE_MS } from "../db/delivery-queue.ts";
import type { MessagePlace } from "../db/tables/notices.ts";
import type { Messenger } from "./messenger.ts";
import { approvalMessage, digestMessage, escaped, type SlackMessage } from "./slack-blocks.ts";

/** Trying again cannot bring such a message back. */
const BEYOND_REWRITING = ["message_not_found", "edit_window_closed", "cant_update_message", "is_inactive"];

export interface Slack extends Messenger {
  /** Says something that only this user sees. */
  whisper(channel: string, user: string, text: string): Promise<void>;
}

export async function openSlack({ name, token, url, approver }: CheckedSlack): Promise<Slack> {
  const api = await optionalPackage("slack() in notify", "@slack/web-api", () => import("@slack/web-api"));
  const client = new api.WebClient(token, {
    ...(url && { slackApiUrl: url }),
    timeout: PATIENCE_MS,
    // The queue does the retrying and the logging.
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    logLevel: api.LogLevel.ERROR,
  });

  /** Slack limits each channel, and says when it may be tried again. */
  const pausedUntil = new Map<string, number>();
  const paced = async <Answer>(channel: string, call: () => Promise<Answer>): Promise<Answer> => {
    if (Date.now() < (pausedUntil.get(channel) ?? 0)) throw new Error("Slack has asked for a pause");
    pausedUntil.delete(channel);
    return call().catch((error: unknown) => {
      if (error instanceof api.WebAPIRateLimitedError) pausedUntil.set(channel, Date.now() + error.retryAfter * 1000);
      throw error;
    });
  };
  const post = async (to: string, message: SlackMessage): Promise<MessagePlace> => {
    const { channel, ts } = await paced(to, () =>
      client.chat.postMessage({ channel: to, ...message, mrkdwn: false, unfurl_links: false, unfurl_media: false }),
    );
    return { channel: channel as string, ts: ts as string };
  };

  return {
    send: (to, wording) => post(to, approvalMessage(wording, approver && name)),
    sendDigest: async (to, wording) => void (await post(to, digestMessage(wording))),
    async rewrite(place, wording) {
      const message = approvalMessage(wording, approver && name);
      await paced(place.channel, () => client.chat.update({ ...place, ...message })).catch((error: unknown) => {
        if (!(error instanceof api.WebAPIPlatformError && BEYOND_REWRITING.includes(error.data.error))) throw error;
      });
    },
    async whisper(channel, user, text) {
      const blocks = [{ type: "section", text: { type: "plain_text", text, emoji: false } }];
      await client.chat.postEphemeral({ channel, user, text: escaped(text), blocks });
    },
    check: async () => `signed in to ${(await client.auth.test()).team}`,
  };
}
