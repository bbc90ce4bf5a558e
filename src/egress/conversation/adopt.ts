// A conversation that began before its exchanges were kept. The CLI's copy is all that there is of it.
import type { Step } from "../../db/tables/calls.ts";
import type { Exchange } from "../../db/tables/exchanges.ts";
import { callsOf } from "../../sessions/log/journal.ts";
import { type Message, RESUMED } from "./messages.ts";
import { findReply, markReply, replyJson } from "./replies.ts";

/**
 * The conversation up to its last reply, as one exchange. It is left as it stands, since its thinking was signed so.
 * Only `lastStep`, which the provider has yet to be sent back, is made whole. Undefined if there is no reply.
 */
export function adopt(messages: readonly Message[], lastStep: Step | undefined): Exchange | undefined {
  const batchAt = lastStep ? findReply(messages, { calls: callsOf(lastStep) }) : -1;
  const at = batchAt >= 0 ? batchAt : messages.findLastIndex(({ role }) => role === "assistant");
  const reply = batchAt >= 0 ? lastStep : messages[at];
  const last = reply && replyJson(reply);
  if (!last) return undefined;
  const before = messages.slice(0, at);
  const earlier = before
    .map((message) => ({ ...message, content: message.content.filter((block) => block !== RESUMED) }))
    .filter(({ role, content }) => role !== "user" || content.length > 0);
  return {
    messages: [...earlier.map((message) => JSON.stringify(message)), last].join(),
    reply: markReply(reply, before),
  };
}
